package tools

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/browse"
	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/history"
	"github.com/drover-cli/drover/internal/engine/looks"
)

// folder is one that the worker may read.
type folder struct {
	path string
	// root is set for the source and the method, where looks are recorded.
	root looks.Root
	// own is true if only the request or the worker puts anything there.
	own bool
}

// foldersOf puts a folder before any that may contain it.
func foldersOf(places harness.Places, readable []string) []folder {
	folders := []folder{
		{path: places.Output, own: true},
		{path: places.Input, own: true},
		{path: places.Source, root: looks.Source},
		{path: places.Worktree, root: looks.Worktree},
	}
	if places.State != "" {
		folders = append(folders, folder{path: places.Attachments()})
	}
	for _, path := range slices.Concat(places.Readable, readable) {
		folders = append(folders, folder{path: path})
	}
	return slices.DeleteFunc(folders, func(f folder) bool { return f.path == "" })
}

// below names a path from a folder that holds it. A relative path starts at start.
func below(dir, start, path string) (name string, inside bool) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(start, path)
	}
	name, err := filepath.Rel(dir, path)
	return name, err == nil && filepath.IsLocal(name)
}

func (t *Tools) list(ctx context.Context, given *arguments) Result {
	request := browse.Request{
		Action: browse.List, Glob: given.text("pattern", "glob"),
		Offset: given.position("offset"), Limit: given.number("limit"),
	}
	if given.flag("recursive") {
		request.Glob = cmp.Or(request.Glob, "**")
	}
	path := given.path()
	if given.err != nil {
		return refuse("%v.", given.err)
	}
	return t.show(ctx, path, request)
}

func (t *Tools) search(ctx context.Context, given *arguments) Result {
	request := browse.Request{
		Action: browse.Search, Pattern: given.text("pattern", "query", "regex"), Glob: given.text("glob", "include"),
		Literal: given.flag("literal"), IgnoreCase: given.flag("ignorecase", "caseinsensitive", "i"),
		Offset: given.position("offset"), Limit: given.number("limit", "headlimit", "maxresults"),
	}
	path := given.path()
	switch {
	case given.err != nil:
		return refuse("%v.", given.err)
	case request.Pattern == "":
		return refuse(`search needs a pattern, as in {"pattern": "func main"}. To find files by name, use list.`)
	}
	return t.show(ctx, path, request)
}

func (t *Tools) read(ctx context.Context, given *arguments) Result {
	request := browse.Request{
		Action: browse.Read, Offset: given.position("offset", "startline", "linestart", "start", "line"),
		Limit: given.number("limit"), Column: given.position("column"),
	}
	if last := given.number("endline", "lineend", "end"); last > 0 {
		request.Limit = max(last-max(request.Offset, 1)+1, 1)
	}
	path := given.path()
	switch {
	case given.err != nil:
		return refuse("%v.", given.err)
	case path == "":
		return refuse(`read needs a path, as in {"path": "README.md"}.`)
	}
	return t.show(ctx, path, request)
}

// show answers a request for a path as the model gave it.
func (t *Tools) show(ctx context.Context, path string, request browse.Request) Result {
	// An absolute glob names its folder itself.
	if filepath.IsAbs(request.Glob) && path == "" {
		path, request.Glob = request.Glob, ""
	}
	if history.IsPage(t.places.Source, path) {
		return t.showHistory(ctx, path, request)
	}
	for _, f := range t.folders {
		name, inside := below(f.path, t.start(), path)
		if !inside {
			continue
		}
		result, missing := t.showIn(ctx, f, name, request)
		if missing && !filepath.IsAbs(path) {
			return t.showOwn(ctx, name, request, result)
		}
		return result
	}
	return refuse("%.200q is outside what you may read. Give a path from the source's root, such as %q, or an "+
		"absolute one in a folder that your task names.", path, "src/main.c")
}

// showHistory leaves the worker's looks unknown, since a blame also shows a file and its uncommitted lines.
func (t *Tools) showHistory(ctx context.Context, path string, request browse.Request) Result {
	text, err := history.Page(ctx, t.places.Source, path)
	if err != nil {
		return fault(err)
	}
	page, err := browse.ShowText(ctx, filepath.Base(path), text, request)
	if err != nil {
		return fault(err)
	}
	return Result{Text: page.Text, Failed: page.Failed, Doubt: "the worker looked at the history"}
}

// showOwn looks in the outputs and inputs for a name that the source lacks, since models ask for those bare.
// That the source lacks it stays on record.
func (t *Tools) showOwn(ctx context.Context, name string, request browse.Request, lacking Result) Result {
	for _, f := range t.folders {
		if !f.own {
			continue
		}
		result, missing := t.showIn(ctx, f, name, request)
		if !missing {
			result.Looks = lacking.Looks
			result.Doubt = cmp.Or(result.Doubt, lacking.Doubt)
			return result
		}
	}
	return lacking
}

// start is where a relative path that is read starts.
func (t *Tools) start() string { return cmp.Or(t.places.Source, t.places.Output) }

// showIn says where the page's paths start, unless relative paths do too.
func (t *Tools) showIn(ctx context.Context, f folder, name string, request browse.Request) (_ Result, missing bool) {
	dir := f.path
	if !f.own && f.root == "" {
		// A grant may be a single file, or a folder that has not been made.
		info, err := os.Stat(dir)
		if err != nil || !info.IsDir() && name != "." {
			return Result{Text: "That does not exist.", Failed: true, Doubt: "the worker looked at " + dir}, true
		}
		if !info.IsDir() {
			dir, name = filepath.Split(dir)
		}
	}
	look := looks.Look{Kind: looks.Page, Root: f.root, Path: name, Request: request}
	page, err := browse.Show(ctx, dir, name, request)
	if page.Document {
		// Any byte of a document may bear on its text.
		look = looks.Look{Kind: looks.Read, Root: f.root, Path: name}
		page, err = t.documents.show(ctx, filepath.Join(dir, name), name, request)
	}
	if err != nil {
		return fault(err), false
	}
	result := Result{Text: page.Text, Failed: page.Failed}
	if dir != t.start() {
		result.Text = "[In " + strings.TrimSuffix(dir, "/") + "/]\n" + result.Text
	}
	switch {
	case f.root != "":
		result.Looks = []looks.Look{look}
	case !f.own:
		result.Doubt = "the worker looked at " + f.path
	}
	return result, page.Missing
}
