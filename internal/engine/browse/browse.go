// Package browse shows a folder to a model, a page at a time: listings, searches, reads and a short map.
//
// A page depends only on the request and on the folder's content: not on where the folder is, on file times or
// on the order of a directory. So showing it again tells whether a worker would see the same in other files.
// For the same reason a page has no size or total that was not asked for, since any change would alter those.
package browse

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"
)

// maxPage bounds a page's bytes, apart from its notes.
const maxPage = 32 << 10

// Action is what a request asks for.
type Action string

// The actions.
const (
	List   Action = "list"
	Search Action = "search"
	Read   Action = "read"
	Map    Action = "map"
)

// Request is one page to show of a path. A number that is not positive stands for its default.
type Request struct {
	Action Action `json:"action"`
	// Pattern is the regular expression of a search.
	Pattern string `json:"pattern,omitempty"`
	// Literal makes it plain text.
	Literal    bool `json:"literal,omitempty"`
	IgnoreCase bool `json:"ignore_case,omitempty"`
	// Glob selects the files of a listing or search.
	Glob string `json:"glob,omitempty"`
	// Offset is the first line, name or match, from 1, and Limit how many to show.
	Offset int `json:"offset,omitempty"`
	Limit  int `json:"limit,omitempty"`
	// Column is the byte of its first line at which a read starts, from 1.
	Column int `json:"column,omitempty"`
}

// Page is the answer to a request.
type Page struct {
	Text string
	// Failed says that Text tells why there is nothing to show, and Missing that the path does not exist.
	Failed, Missing bool
	// Document says that it failed because the path is a PDF or a Word file, whose text the caller may give to ShowText.
	Document bool
}

func refuse(format string, args ...any) Page {
	return Page{Text: fmt.Sprintf(format, args...), Failed: true}
}

// Show answers a request for name, a clean path below dir. No link leads out of dir. What is wrong with the
// request is a failed page; an error is a fault of this machine, which need not recur.
func Show(ctx context.Context, dir, name string, request Request) (Page, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Page{}, fmt.Errorf("open the folder: %w", err)
	}
	defer root.Close()
	page, err := show(ctx, root, name, request)
	page.Text = strings.ToValidUTF8(page.Text, "\uFFFD")
	return page, err
}

func show(ctx context.Context, root *os.Root, name string, request Request) (Page, error) {
	info, err := root.Stat(name)
	isGlob := strings.ContainsAny(name, "*?{") && request.Action != Read && request.Glob == ""
	switch {
	case errors.Is(err, fs.ErrNotExist) && isGlob:
		request.Glob = name
		return show(ctx, root, ".", request)
	case err != nil:
		return explain(name, err)
	case !info.IsDir() && !info.Mode().IsRegular():
		return refuse("%s is neither a file nor a folder.", display(name)), nil
	}
	switch {
	case request.Action == Map:
		return showMap(root)
	case request.Action == List && !info.IsDir():
		return Page{Text: display(name) + " is a file.\n"}, nil
	case !info.IsDir():
		return showFile(ctx, root, name, request)
	case request.Action == Search:
		return searchFolder(ctx, root, name, request)
	case request.Action == List || request.Action == Read:
		return list(ctx, root, name, request)
	}
	return Page{}, fmt.Errorf("unknown action %q", request.Action)
}

func showFile(ctx context.Context, root *os.Root, name string, request Request) (Page, error) {
	reader := newLineReader()
	file, content, err := reader.open(root, name)
	if err != nil {
		return Page{}, err
	}
	defer file.Close()
	if content != plainText {
		page := refuse("%s is a binary file, which cannot be shown or searched.", display(name))
		page.Document = content == document
		return page, nil
	}
	return showLines(ctx, reader, name, request)
}

// ShowText answers a read or a search as if the file name held text.
func ShowText(ctx context.Context, name, text string, request Request) (Page, error) {
	reader := newLineReader()
	reader.Reset(strings.NewReader(text))
	return showLines(ctx, reader, name, request)
}

func showLines(ctx context.Context, reader *lineReader, name string, request Request) (Page, error) {
	if request.Action == Search {
		return searchLines(ctx, reader, name, request)
	}
	return read(ctx, reader, request)
}

// explain words why a path leads nowhere.
func explain(name string, err error) (Page, error) {
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case !isErrno: // os.Root has no exported error for this
		return refuse("%s is a link that leads out of the folder, so it cannot be read.", display(name)), nil
	case errno == syscall.ENOENT || errno == syscall.ENOTDIR:
		page := refuse("%s does not exist. Find it with list and a pattern.", display(name))
		page.Missing = true
		return page, nil
	case errno == syscall.ELOOP || errno == syscall.ENAMETOOLONG || errno == syscall.EINVAL:
		return refuse("%s cannot be opened: %v.", display(name), errno), nil
	}
	return Page{}, fmt.Errorf("look at %s: %w", name, err)
}

// display quotes a name that could pass for several lines of a page, or is no text.
func display(name string) string {
	if utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl) {
		return name
	}
	return strconv.Quote(name)
}

// pager collects the items of one page.
type pager struct {
	text strings.Builder
	// first and last are the numbers of the items that are wanted, and seen counts those offered.
	first, last, seen int
	full              bool
}

func newPager(request Request, usual, most int) *pager {
	count := usual
	if request.Limit > 0 {
		count = min(request.Limit, most)
	}
	first := max(request.Offset, 1)
	return &pager{first: first, last: first + count - 1}
}

// add offers the next item. Once one has not fitted, the page is full.
func (p *pager) add(item string) {
	p.seen++
	switch {
	case p.seen < p.first:
	case p.seen > p.last || p.text.Len() > 0 && p.text.Len()+len(item) > maxPage:
		p.full = true
	default:
		p.text.WriteString(item)
	}
}

// page ends the page, with how to go on. items is their name in the plural.
func (p *pager) page(items string) Page {
	switch {
	case p.full:
		fmt.Fprintf(&p.text, "[More %s follow: go on with offset=%d.]\n", items, p.seen)
	case p.seen == 0:
		fmt.Fprintf(&p.text, "[No %s.]\n", items)
	case p.seen < p.first:
		return refuse("The offset is past the end: the number of %s is %d.", items, p.seen)
	}
	return Page{Text: p.text.String()}
}
