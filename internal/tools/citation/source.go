package citation

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drover-cli/drover/internal/tools/doctext"
	"github.com/drover-cli/drover/internal/tools/survey"
)

const (
	// maxText is the size of the largest file in which a quotation is looked for.
	maxText = 32 << 20
	// probe is how much of a file tells its kind.
	probe = 8000
)

// Source is a frozen tree. Nothing outside it is opened, whatever a citation or a link says.
type Source struct {
	dir          string
	readDocument DocumentReader
	// originals has the document of each text that stands beside one.
	originals map[string]string

	mu sync.Mutex
	// files is empty until it is needed.
	files     index
	documents map[string][]Page
}

// NewSource returns the source in dir. It reads nothing yet. With no reader, evidence in a document is unverified.
func NewSource(dir string, readDocument DocumentReader) *Source {
	return &Source{dir: filepath.Clean(dir), readDocument: readDocument, documents: map[string][]Page{}}
}

// reader reads a source for one check. It keeps its first error, after which its answers mean nothing.
type reader struct {
	*Source
	ctx  context.Context
	root *os.Root
	err  error

	modes     map[string]fs.FileMode
	meant     map[string][]string
	extents   map[string]extent
	mentioned map[string]map[string]bool
	texts     map[string][]*text
	// held is the size of texts.
	held int
}

func (s *Source) newReader(ctx context.Context) *reader {
	r := &reader{
		Source: s, ctx: ctx, meant: map[string][]string{}, extents: map[string]extent{},
		mentioned: map[string]map[string]bool{}, texts: map[string][]*text{}, modes: map[string]fs.FileMode{},
	}
	r.root, r.err = os.OpenRoot(s.dir)
	return r
}

func (r *reader) close() {
	if r.root != nil {
		_ = r.root.Close()
	}
}

func (r *reader) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *reader) mode(name string) fs.FileMode {
	if r.err != nil {
		return fs.ModeIrregular
	}
	if mode, known := r.modes[name]; known {
		return mode
	}
	r.modes[name] = fs.ModeIrregular
	if info, err := r.root.Stat(name); err == nil {
		r.modes[name] = info.Mode()
	}
	return r.modes[name]
}

func (r *reader) isFile(name string) bool   { return r.mode(name).IsRegular() }
func (r *reader) isFolder(name string) bool { return r.mode(name).IsDir() }

// named lists the files whose last element is base.
func (r *reader) named(base string) []string { return r.index().byName[base] }

// only returns the file of a source that has just one, or "".
func (r *reader) only() string {
	if all := r.index(); all.count == 1 {
		return all.last
	}
	return ""
}

// index lists a source's files.
type index struct {
	// byName has their paths by the last element.
	byName map[string][]string
	// count and last leave out the texts of documents.
	count int
	last  string
	// spaces is the most that one path has.
	spaces int
}

func (r *reader) index() index {
	if r.files.byName != nil || r.err != nil {
		return r.files
	}
	files := index{byName: map[string][]string{}}
	err := filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		name := strings.TrimPrefix(path, r.dir+"/")
		if r.originals[name] == "" {
			files.count++
			files.last = name
		}
		files.byName[entry.Name()] = append(files.byName[entry.Name()], name)
		files.spaces = max(files.spaces, strings.Count(name, " "))
		return nil
	})
	if err != nil {
		r.fail(fmt.Errorf("list the files: %w", err))
		return index{}
	}
	r.files = files
	return files
}

// extent is how long a file is.
type extent struct {
	// pages is 0 for a text without form feeds, but 1 for a web page.
	lines, pages int
	kind         doctext.Kind
	// unreadable says why drover cannot tell.
	unreadable string
}

// measure reads each file once, in constant memory.
func (r *reader) measure(name string) extent {
	if size, known := r.extents[name]; known || r.err != nil {
		return size
	}
	size, err := r.measureAnew(name)
	if err != nil {
		r.fail(fmt.Errorf("read %s: %w", name, err))
	}
	r.extents[name] = size
	return size
}

func (r *reader) measureAnew(name string) (extent, error) {
	file, err := r.root.Open(name)
	if err != nil {
		return extent{}, fmt.Errorf("open it: %w", err)
	}
	defer file.Close()
	content := bufio.NewReaderSize(decode(file), probe)
	start, err := content.Peek(probe)
	if err != nil && !errors.Is(err, io.EOF) {
		return extent{}, fmt.Errorf("read its start: %w", err)
	}
	kind := doctext.KindOf(name, start)
	switch {
	case kind.IsBinary():
		if pages := len(r.pages(name)); pages > 0 {
			return extent{pages: pages, kind: kind}, nil
		}
		return extent{unreadable: "drover cannot read that document"}, nil
	case bytes.IndexByte(start, 0) >= 0 || bytes.HasPrefix(start, []byte(`{\rtf`)) || isDocument(name):
		return extent{unreadable: "drover cannot read that kind of file"}, nil
	}
	var feeds feedCounter
	lines, err := survey.CountLines(io.TeeReader(content, &feeds))
	if feeds > 0 || kind == doctext.HTML {
		feeds++
	}
	return extent{lines: int(lines), pages: int(feeds), kind: kind}, err
}

// feedCounter counts the form feeds that are written to it.
type feedCounter int

func (n *feedCounter) Write(data []byte) (int, error) {
	*n += feedCounter(bytes.Count(data, []byte("\f")))
	return len(data), nil
}

// decode follows a byte-order mark.
func decode(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// content returns a text file, unless it is too large.
func (r *reader) content(name string) (text string, ok bool) {
	if r.err != nil {
		return "", false
	}
	file, err := r.root.Open(name)
	if err != nil {
		r.fail(fmt.Errorf("open a cited file: %w", err))
		return "", false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(decode(file), maxText+1))
	if err != nil {
		r.fail(fmt.Errorf("read %s: %w", name, err))
	}
	return string(data), len(data) <= maxText
}

// mentions returns what reads as a citation in a file of the source.
func (r *reader) mentions(name string) map[string]bool {
	const largest = 1 << 20
	if found, known := r.mentioned[name]; known {
		return found
	}
	found := map[string]bool{}
	if size := r.measure(name); size.lines > 0 {
		text, _ := r.content(name)
		for _, c := range r.citations(text[:min(len(text), largest)], false) {
			found[c.written] = true
		}
	}
	r.mentioned[name] = found
	return found
}
