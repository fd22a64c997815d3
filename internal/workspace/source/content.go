package source

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/git"
)

// sampleBytes is how much of each end of a file is looked at.
const sampleBytes = 1 << 20

// housekeeping are the files that tools leave in a folder that has nothing in it.
var housekeeping = []string{
	".gitmodules", ".gitattributes", ".gitignore", ".gitkeep", ".keep", ".lfsconfig", ".DS_Store", "Thumbs.db",
	"desktop.ini",
}

// vet refuses a frozen tree that is not worth a launch. Only an acquisition is
// vetted: the revision of a source does not depend on it, so no result goes stale.
func (t *tree) vet(of target.Target) error {
	pointers := map[string]bool{}
	for _, name := range t.LFSNotFetched {
		pointers[name] = true
	}
	files := slices.DeleteFunc(slices.Clone(t.entries), func(e entry) bool {
		return e.mode == git.ModeSymlink || pointers[e.path] || slices.Contains(housekeeping, path.Base(e.path))
	})
	if of.Kind == target.Documents && len(files) > 0 {
		return t.vetDocuments(files)
	}
	// A readme of one byte, a line end, only holds a place.
	if slices.ContainsFunc(files, func(e entry) bool { return e.size > 1 || e.size == 1 && !isReadme(e.path) }) {
		return nil
	}
	missing := slices.IndexFunc(t.Submodules, func(module Submodule) bool { return module.Missing != "" })
	switch {
	case len(pointers) > 0:
		return unavailable("the source holds only Git LFS pointers, such as %q, in place of its content: "+
			"run `git lfs pull` in a checkout, and analyse that", t.LFSNotFetched[0])
	case missing >= 0:
		return unavailable("the source holds only submodules, and %q is missing: %s. "+
			"Analyse the submodules themselves, or a checkout that has them",
			t.Submodules[missing].Path, strings.TrimSuffix(t.Submodules[missing].Missing, "."))
	case len(t.Notes) > 0:
		return unavailable("the source has no readable content. %s Mend that, or name another source", t.Notes[0])
	}
	return unavailable("the source has no content: check the path or the revision, and what Git ignores")
}

func isReadme(name string) bool { return strings.HasPrefix(strings.ToLower(path.Base(name)), "readme") }

// vetDocuments refuses documents of which none is real. Bad ones among good ones are gaps.
func (t *tree) vetDocuments(files []entry) error {
	var flaws []string
	for _, e := range files {
		d, err := t.sample(e)
		if err != nil {
			return err
		}
		if flaw := d.flaw(); flaw != "" {
			flaws = append(flaws, fmt.Sprintf("%q %s.", e.path, flaw))
		}
	}
	switch {
	case len(flaws) < len(files):
		t.Notes = append(t.Notes, flaws...)
		return nil
	case t.fetched != nil:
		return unavailable("the download %s Give the document's direct address, or save it from a browser and "+
			"analyse the file", flaws[0])
	case len(flaws) > 1:
		return unavailable("none of the %d documents can be analysed: %s Put the real ones there", len(flaws), flaws[0])
	}
	return unavailable("%s Put the real document there", flaws[0])
}

func (t *tree) sample(e entry) (document, error) {
	d := document{name: e.path, size: e.size, fetched: t.fetched}
	file, err := os.Open(filepath.Join(t.root, e.path))
	if err != nil {
		return d, fmt.Errorf("look at the document %q: %w", e.path, err)
	}
	defer file.Close()
	d.head = make([]byte, min(e.size, sampleBytes))
	if _, err := io.ReadFull(file, d.head); err != nil {
		return d, fmt.Errorf("look at the document %q: %w", e.path, err)
	}
	d.tail = d.head
	if e.size > sampleBytes {
		d.tail = make([]byte, sampleBytes)
		if _, err := file.ReadAt(d.tail, e.size-sampleBytes); err != nil {
			return d, fmt.Errorf("look at the document %q: %w", e.path, err)
		}
	}
	d.head = bytes.TrimPrefix(d.head, []byte("\ufeff"))
	return d, nil
}

// File is the document's path in the frozen tree, which Path spells out if it is not UTF-8.
func (d Document) File() string {
	if name, err := strconv.Unquote(d.Path); err == nil && !utf8.ValidString(name) {
		return name
	}
	return d.Path
}

// spellOutNames escapes the bytes of names that are not UTF-8. The records are
// JSON, which would lose them, and a replay must see the gaps that the first entry saw.
func (s *Source) spellOutNames() {
	spell := func(name *string) {
		if !utf8.ValidString(*name) {
			*name = strconv.Quote(*name)
		}
	}
	for i := range s.Documents {
		spell(&s.Documents[i].Path)
	}
	for i := range s.Submodules {
		spell(&s.Submodules[i].Path)
	}
	for i := range s.LFSNotFetched {
		spell(&s.LFSNotFetched[i])
	}
}
