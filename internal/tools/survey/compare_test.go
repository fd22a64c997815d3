//go:build compare

// The tag keeps two large libraries out of every ordinary build and test.

package survey

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-enry/go-enry/v2"
	"github.com/google/licensecheck"
)

var clones = flag.String("clones", "", "a folder that holds the repositories to compare on, one in each subfolder")

// BenchmarkAgainstEnryAndLicensecheck prints where the survey differs from them, and how often it agrees.
func BenchmarkAgainstEnryAndLicensecheck(b *testing.B) {
	entries, err := os.ReadDir(*clones)
	if err != nil {
		b.Fatalf("give -clones a folder of repositories: %v", err)
	}
	for b.Loop() {
		c := comparison{agreed: map[string]int{}, compared: map[string]int{}, differences: map[string][]string{}}
		for _, entry := range entries {
			if !entry.IsDir() {
				continue
			}
			if err := c.repository(filepath.Join(*clones, entry.Name())); err != nil {
				b.Fatal(err)
			}
		}
		c.print()
	}
}

type comparison struct {
	// agreed and compared count by topic.
	agreed, compared map[string]int
	// differences lists the places of each kind of difference.
	differences map[string][]string
}

func (c comparison) note(topic, place, ours, theirs string) {
	c.compared[topic]++
	if ours == theirs {
		c.agreed[topic]++
		return
	}
	kind := fmt.Sprintf("%s: %s, against %s", topic, cmp.Or(ours, "none"), cmp.Or(theirs, "none"))
	c.differences[kind] = append(c.differences[kind], place)
}

func (c comparison) print() {
	for _, kind := range slices.Sorted(maps.Keys(c.differences)) {
		places := c.differences[kind]
		fmt.Printf("%s (%d): %s\n", kind, len(places), strings.Join(places[:min(len(places), 3)], " "))
	}
	for _, topic := range slices.Sorted(maps.Keys(c.compared)) {
		fmt.Printf("%s: %d of %d agree\n", topic, c.agreed[topic], c.compared[topic])
	}
}

func (c comparison) repository(dir string) error {
	ours, err := Take(dir)
	if err != nil {
		return err
	}
	name := filepath.Base(dir)
	tree := os.DirFS(dir)
	sizes := map[string]int{}
	licences := map[string]bool{}
	err = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := fs.ReadFile(tree, path)
		if err != nil {
			return fmt.Errorf("read a file: %w", err)
		}
		if language := c.file(name, path, content); language != "" {
			sizes[language] += len(content)
		}
		if isLicence(path) {
			for _, match := range licensecheck.Scan(content).Match {
				id := strings.TrimSuffix(strings.TrimSuffix(match.ID, "-or-later"), "-only")
				licences[id] = licences[id] || !match.IsURL
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("compare %s: %w", name, err)
	}
	largest := ""
	for _, language := range slices.Sorted(maps.Keys(sizes)) {
		if sizes[language] > sizes[largest] {
			largest = language
		}
	}
	c.note("main language", name, family(ours.Language), largest)
	maps.DeleteFunc(licences, func(_ string, hasText bool) bool { return !hasText })
	c.note("licences", name, strings.Join(ours.Licences.Kinds, " "), strings.Join(slices.Sorted(maps.Keys(licences)), " "))
	return nil
}

// file compares one file, and returns the language for which GitHub's rules would count it, if any.
func (c comparison) file(repository, path string, content []byte) string {
	place := repository + "/" + path
	c.note("binary", place, fmt.Sprint(isBinary(content)), fmt.Sprint(enry.IsBinary(content)))
	if enry.IsBinary(content) || enry.IsVendor(path) {
		return ""
	}
	theirs := enry.GetLanguage(filepath.Base(path), content)
	kind := enry.GetLanguageType(theirs)
	if kind != enry.Programming && kind != enry.Markup {
		return ""
	}
	generated := enry.IsGenerated(path, content)
	setApart := isVendored(path) || isGenerated(filepath.Base(path), content)
	c.note("set apart", place, fmt.Sprint(setApart), fmt.Sprint(generated))
	if generated {
		return ""
	}
	c.note("language of a file", place, family(languageOf(filepath.Base(path), content).name), family(theirs))
	if enry.IsDocumentation(path) {
		return ""
	}
	return family(theirs)
}

// family gives a language the name that enry has for it, or for the group that it is in.
func family(name string) string {
	spelt := map[string]string{
		"Jupyter": "Jupyter Notebook", "Protocol Buffers": "Protocol Buffer", "Visual Basic": "Visual Basic .NET",
		"SCSS": "CSS", "Sass": "CSS", "Less": "CSS", "SystemVerilog": "Verilog",
	}
	name = cmp.Or(spelt[name], name)
	if known, ok := enry.GetLanguageByAlias(name); ok {
		name = known
	}
	return cmp.Or(enry.GetLanguageGroup(name), name)
}
