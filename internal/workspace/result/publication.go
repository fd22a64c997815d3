package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// ErrDamaged means that a publication no longer matches its provenance.
var ErrDamaged = errors.New("the publication is damaged")

// Write publishes files and their provenance: dir appears whole and durable,
// or not at all. Whatever an earlier try left is replaced.
func Write(dir string, files map[string]string, p Provenance) error {
	if err := CheckNames(files); err != nil {
		return err
	}
	if _, err := ReadProvenance(dir); errors.Is(err, ErrNewerFormat) {
		return err
	}
	var provenance bytes.Buffer
	encoder := json.NewEncoder(&provenance)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(p.describe(files)); err != nil {
		return fmt.Errorf("encode the provenance: %w", err)
	}

	dir = filepath.Clean(dir)
	draft, replaced := dir+".draft", dir+".replaced"
	if err := durable.MkdirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	for _, leftover := range []string{draft, replaced} {
		if err := os.RemoveAll(leftover); err != nil {
			return fmt.Errorf("remove what an earlier publication left: %w", err)
		}
	}
	if err := writeDraft(draft, ProvenanceFile, provenance.Bytes()); err != nil {
		return err
	}
	crash.Point("while drafting the publication")
	for name, text := range files {
		if err := writeDraft(draft, name, []byte(text)); err != nil {
			return err
		}
	}
	if err := durable.SyncTree(draft); err != nil {
		return err
	}
	if err := os.Rename(dir, replaced); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("set the earlier publication aside: %w", err)
	}
	if err := durable.Rename(draft, dir); err != nil {
		return err
	}
	if err := os.RemoveAll(replaced); err != nil {
		return fmt.Errorf("remove the earlier publication: %w", err)
	}
	return nil
}

func writeDraft(draft, name string, data []byte) error {
	file := filepath.Join(draft, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return fmt.Errorf("write the publication: %w", err)
	}
	if err := os.WriteFile(file, data, 0o600); err != nil {
		return fmt.Errorf("write the publication: %w", err)
	}
	return nil
}

// Read returns a publication's provenance and its other files, which it
// checks against their digests.
func Read(dir string) (Provenance, map[string]string, error) {
	p, err := ReadProvenance(dir)
	if err != nil {
		return Provenance{}, nil, err
	}
	if err := CheckNames(p.Files); err != nil {
		return Provenance{}, nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	files := make(map[string]string, len(p.Files))
	for name, digest := range p.Files {
		data, err := os.ReadFile(filepath.Join(dir, name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return Provenance{}, nil, fmt.Errorf("%w: %s is missing from %s", ErrDamaged, name, dir)
		case err != nil:
			return Provenance{}, nil, fmt.Errorf("read the publication: %w", err)
		case Digest(data) != digest:
			return Provenance{}, nil, fmt.Errorf("%w: %s in %s does not match its digest", ErrDamaged, name, dir)
		}
		files[name] = string(data)
	}
	return p, files, nil
}

// ReadProvenance reads a publication's provenance alone.
func ReadProvenance(dir string) (Provenance, error) {
	data, err := os.ReadFile(filepath.Join(dir, ProvenanceFile))
	if err != nil {
		return Provenance{}, fmt.Errorf("read the publication: %w", err)
	}
	p, err := ParseProvenance(data)
	if err != nil {
		return Provenance{}, fmt.Errorf("%s: %w", dir, err)
	}
	return p, nil
}

// CheckNames reports a key of files that cannot name a file of a result.
// Names must also work where the file system ignores case.
func CheckNames(files map[string]string) error {
	taken := map[string]string{ProvenanceFile: "drover's own " + ProvenanceFile}
	for name := range files {
		oddCharacter := strings.Contains(name, `\`) || strings.ContainsFunc(name, unicode.IsControl)
		if !fs.ValidPath(name) || name == "." || oddCharacter {
			return fmt.Errorf("a result cannot hold %q: use a plain relative path such as report.md", name)
		}
		folded := strings.ToLower(name)
		for part := range strings.SplitSeq(folded, "/") {
			switch strings.TrimRight(part, ". ") {
			case ".git", "git~1", ".gitattributes", ".gitmodules":
				return fmt.Errorf("a result cannot hold %q: Git gives that name a meaning; choose another", name)
			}
		}
		if other, clash := taken[folded]; clash {
			return fmt.Errorf("a result cannot hold %q beside %s; choose another name", name, other)
		}
		taken[folded] = name
	}
	for name := range files {
		for dir := path.Dir(strings.ToLower(name)); dir != "."; dir = path.Dir(dir) {
			if other, clash := taken[dir]; clash {
				return fmt.Errorf("a result cannot hold %q, since %s is a file; choose another name", name, other)
			}
		}
	}
	return nil
}
