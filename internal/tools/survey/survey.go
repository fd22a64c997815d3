// Package survey describes a source tree without a model: its languages, size,
// licence, manifests, tests and CI. The same tree always gives the same survey.
package survey

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxListed bounds each list of paths; counts are always whole.
const maxListed = 50

// Size is an amount of files. Lines are counted only in a project's own text.
type Size struct {
	Files int   `json:"files"`
	Lines int64 `json:"lines"`
	Bytes int64 `json:"bytes"`
}

func (s *Size) add(file Size) {
	s.Files += file.Files
	s.Lines += file.Lines
	s.Bytes += file.Bytes
}

// Share is the part of a project's own text that is in one language or folder.
type Share struct {
	Name string `json:"name"`
	// Code tells a programming language from data and prose.
	Code bool `json:"code,omitempty"`
	Size
}

// Found is a file that tells something: its licences' SPDX ids, a manifest's
// ecosystem or a CI file's service. Kind is empty for a licence that was not recognised.
type Found struct {
	Path string `json:"path"`
	Kind string `json:"kind"`
}

// Listing holds the first few of Count files, the shallowest first, and the kinds of them all.
type Listing struct {
	Count int      `json:"count"`
	Kinds []string `json:"kinds"`
	Files []Found  `json:"files"`
}

func (l *Listing) add(path string, kinds ...string) {
	l.Count++
	for _, kind := range kinds {
		if at, known := slices.BinarySearch(l.Kinds, kind); !known {
			l.Kinds = slices.Insert(l.Kinds, at, kind)
		}
	}
	found := Found{printable(path), strings.Join(kinds, ", ")}
	at, _ := slices.BinarySearchFunc(l.Files, found, func(a, b Found) int {
		return cmp.Or(cmp.Compare(strings.Count(a.Path, "/"), strings.Count(b.Path, "/")), cmp.Compare(a.Path, b.Path))
	})
	l.Files = slices.Insert(l.Files, at, found)[:min(l.Count, maxListed)]
}

// Survey describes a tree. Every file is in exactly one of Own, Vendored,
// Generated and Binary; Languages, Folders and Tests are about Own.
type Survey struct {
	Own       Size `json:"own"`
	Vendored  Size `json:"vendored"`
	Generated Size `json:"generated"`
	Binary    Size `json:"binary"`
	// Symlinks are counted and never followed.
	Symlinks int `json:"symlinks"`
	// Language is the main one, or empty if there is no text.
	Language  string  `json:"language"`
	Languages []Share `json:"languages"`
	// Folders are the largest at the top level; "." holds the files beside them.
	Folders   []Share `json:"folders"`
	Tests     Size    `json:"tests"`
	Readme    string  `json:"readme"`
	Licences  Listing `json:"licences"`
	Manifests Listing `json:"manifests"`
	CI        Listing `json:"ci"`
}

// Main is `drover tool survey`: it prints the survey of $DROVER_SOURCE as JSON.
func Main(args []string, stdout io.Writer) error {
	dir := os.Getenv("DROVER_SOURCE")
	if len(args) > 0 || dir == "" {
		return errors.New("survey takes no arguments and reads $DROVER_SOURCE; " +
			"by hand, run DROVER_SOURCE=. drover tool survey")
	}
	s, err := Take(dir)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(s); err != nil {
		return fmt.Errorf("print the survey: %w", err)
	}
	return nil
}

// Take surveys the tree at dir.
func Take(dir string) (Survey, error) {
	none := Listing{Kinds: []string{}, Files: []Found{}}
	t := &surveyor{
		Survey:    Survey{Licences: none, Manifests: none, CI: none},
		languages: shares{},
		folders:   shares{},
		weights:   map[string]int64{},
		buffer:    make([]byte, 64<<10),
	}
	// The final separator follows a link to the root, and refuses a root that is a file.
	root := filepath.Clean(dir) + string(filepath.Separator)
	err := filepath.WalkDir(root, func(full string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return filepath.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			t.Symlinks++
		case entry.Type().IsRegular() && entry.Name() != ".git":
			path, err := filepath.Rel(root, full)
			if err != nil {
				return fmt.Errorf("name a file: %w", err)
			}
			return t.file(full, filepath.ToSlash(path), entry)
		}
		return nil
	})
	if err != nil {
		return Survey{}, fmt.Errorf("survey the source: %w", err)
	}
	t.Languages = t.languages.largestFirst()
	t.Language = t.mainLanguage()
	t.Folders = t.folders.largestFirst()[:min(len(t.folders), maxListed)]
	return t.Survey, nil
}

type surveyor struct {
	Survey
	languages, folders shares
	// weights are the bytes by which each language competes to be the main one.
	weights map[string]int64
	buffer  []byte
}

func (t *surveyor) file(full, path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return fmt.Errorf("measure a file: %w", err)
	}
	size := Size{Files: 1, Bytes: info.Size()}
	if isVendored(path) {
		t.Vendored.add(size)
		return nil
	}
	file, err := os.Open(full)
	if err != nil {
		return fmt.Errorf("read a file: %w", err)
	}
	defer file.Close()
	text := transform.NewReader(file, encoding.BOMOverride(transform.Nop))
	n, err := io.ReadFull(text, t.buffer)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("read a file: %w", err)
	}
	head := t.buffer[:n]
	switch {
	case isBinary(head):
		t.Binary.add(size)
		return nil
	case isGenerated(entry.Name(), head):
		t.Generated.add(size)
		return nil
	}
	t.classify(path, head)
	language := languageOf(entry.Name(), head)
	size.Lines, err = countLines(head, text, t.buffer)
	if err != nil {
		return err
	}
	t.Own.add(size)
	t.languages.add(Share{cmp.Or(language.name, "Other"), language.code, size})
	if language.leads && !isAncillary(path) {
		t.weights[language.name] += size.Bytes
	}
	folder, _, nested := strings.Cut(path, "/")
	if !nested {
		folder = "."
	}
	t.folders.add(Share{Name: printable(folder), Size: size})
	if language.code && isTest(path) {
		t.Tests.add(size)
	}
	return nil
}

// mainLanguage is the heaviest of the product's own languages. Failing one, it is that of the most code or text.
func (t *surveyor) mainLanguage() string {
	if len(t.weights) > 0 {
		return slices.MaxFunc(slices.Sorted(maps.Keys(t.weights)), func(a, b string) int {
			return cmp.Compare(t.weights[a], t.weights[b])
		})
	}
	if len(t.Languages) == 0 {
		return ""
	}
	code := slices.IndexFunc(t.Languages, func(share Share) bool { return share.Code })
	return t.Languages[max(code, 0)].Name
}

// classify lists a file if it is a licence, a manifest, a CI file or the readme.
func (t *surveyor) classify(path string, head []byte) {
	if isLicence(path) {
		t.Licences.add(path, identifyLicences(head)...)
	}
	if ecosystem := ecosystemOf(path); ecosystem != "" {
		t.Manifests.add(path, ecosystem)
	}
	if service := ciServiceOf(path); service != "" {
		t.CI.add(path, service)
	}
	// The shortest wins: README.md over README.zh.md and docs/README.md.
	if isReadme(path) && (t.Readme == "" || len(path) < len(t.Readme)) {
		t.Readme = printable(path)
	}
}

type shares map[string]Share

func (s shares) add(file Share) {
	file.add(s[file.Name].Size)
	s[file.Name] = file
}

func (s shares) largestFirst() []Share {
	all := slices.AppendSeq([]Share{}, maps.Values(s))
	slices.SortFunc(all, func(a, b Share) int {
		return cmp.Or(cmp.Compare(b.Lines, a.Lines), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// printable quotes a name that would disturb a terminal or JSON.
func printable(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.Quote(name)
	}
	return name
}
