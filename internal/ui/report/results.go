package report

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/result"
)

const (
	// mostBytes bounds a summary, and what the page shows of any file.
	mostBytes = 1 << 20
	// mostProvenance is far more than a provenance takes, and keeps a stray file out of memory.
	mostProvenance = 64 << 20
)

// Result is what a report keeps in memory of a result. It never changes.
type Result struct {
	result.Provenance
	place
	provenance, summary json.RawMessage
	fields              []field
	// unreadable says why there is no provenance, and flaw why the summary gives no fields.
	unreadable error
	flaw       string
}

// place is where a result's files are: in a Git tree that is committed at path, or in a publication's folder.
type place struct{ tree, path, publication string }

// fileRef names one file of a result, and how much of it to read.
type fileRef struct {
	place
	name  string
	limit int64
}

// content is the start of a file.
type content struct {
	data  []byte
	size  int64
	found bool
	// locked is set in place of all that if the file's Git filter does not work.
	locked error
}

func (c content) whole() bool { return int64(len(c.data)) == c.size }

// readFiles reads committed files through one git process, and published ones from disk.
func readFiles(ctx context.Context, repo git.Repo, refs []fileRef) ([]content, error) {
	contents := make([]content, len(refs))
	var names []string
	var positions []int
	for i, ref := range refs {
		if ref.tree != "" {
			names = append(names, ref.tree+":"+ref.name)
			positions = append(positions, i)
			continue
		}
		c, err := readPublished(ref)
		if err != nil {
			return nil, err
		}
		contents[i] = c
	}
	err := repo.ReadObjects(ctx, names, func(i int, object git.Object) error {
		if object.Type != "blob" {
			return nil
		}
		at := positions[i]
		c, err := readStart(object.Content, object.Size, refs[at])
		contents[at] = c
		return err
	})
	return contents, err
}

// unfilter returns what was published, given what readFiles found. digest is empty for a provenance.
func unfilter(ctx context.Context, repo git.Repo, ref fileRef, c content, digest string) (content, error) {
	if ref.tree == "" || !c.found {
		return c, nil
	}
	stored := result.Stored{Path: ref.path + "/" + ref.name, Blob: ref.tree + ":" + ref.name, Data: c.data}
	if !c.whole() {
		// A large file is read whole only if a filter may need that.
		filters, err := repo.Filters(ctx, []string{stored.Path})
		if err != nil || !result.Hides(filters[stored.Path].Name) {
			return c, err
		}
		all, err := readFiles(ctx, repo, []fileRef{{ref.place, ref.name, c.size}})
		if err != nil {
			return c, err
		}
		stored.Data = all[0].data
	}
	var data []byte
	var err error
	if ref.name == result.ProvenanceFile {
		data, err = stored.Provenance(ctx, repo)
	} else {
		data, err = stored.Content(ctx, repo, digest)
	}
	if errors.Is(err, result.ErrLocked) {
		return content{locked: err}, nil
	}
	if err != nil {
		return c, err
	}
	size := int64(len(data))
	return content{data: data[:min(size, ref.limit)], size: size, found: true}, nil
}

func readPublished(ref fileRef) (content, error) {
	file, err := os.OpenInRoot(ref.publication, ref.name)
	if errors.Is(err, fs.ErrNotExist) {
		return content{}, nil
	}
	if err != nil {
		return content{}, fmt.Errorf("read the publication in %s: %w", ref.publication, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return content{}, fmt.Errorf("read the publication in %s: %w", ref.publication, err)
	}
	return readStart(file, info.Size(), ref)
}

// readStart reads a file of the given size from r, up to the ref's limit.
func readStart(r io.Reader, size int64, ref fileRef) (content, error) {
	data := make([]byte, min(size, ref.limit))
	if _, err := io.ReadFull(r, data); err != nil {
		return content{}, fmt.Errorf("read %s in %s: %w", ref.name, cmp.Or(ref.path, ref.publication), err)
	}
	return content{data: data, size: size, found: true}, nil
}

// readResults reads the provenance and the summary at each place.
func readResults(ctx context.Context, repo git.Repo, places []place) ([]*Result, error) {
	var refs []fileRef
	for _, at := range places {
		refs = append(refs, fileRef{at, result.ProvenanceFile, mostProvenance}, fileRef{at, result.SummaryFile, mostBytes})
	}
	contents, err := readFiles(ctx, repo, refs)
	if err != nil {
		return nil, err
	}
	results := make([]*Result, len(places))
	for i, at := range places {
		provenance, err := unfilter(ctx, repo, refs[2*i], contents[2*i], "")
		if err != nil {
			return nil, err
		}
		p, _ := result.ParseProvenance(provenance.data) // parseResult says what is wrong with it
		summary, err := unfilter(ctx, repo, refs[2*i+1], contents[2*i+1], p.Files[result.SummaryFile])
		if err != nil {
			return nil, err
		}
		results[i] = parseResult(at, provenance, summary)
	}
	return results, nil
}

func parseResult(at place, provenance, summary content) *Result {
	r := &Result{place: at, provenance: withoutBOM(provenance.data)}
	r.Provenance, r.unreadable = parseProvenance(provenance.data)
	// A filter that does not work is the cause of whatever else is wrong.
	r.unreadable = cmp.Or(provenance.locked, summary.locked, r.unreadable)
	if !summary.found {
		return r
	}
	if !summary.whole() {
		r.flaw = fmt.Sprintf("its %s is larger than %d MiB, so it gives no columns", result.SummaryFile, mostBytes>>20)
		return r
	}
	parsed, err := result.ParseSummary(summary.data)
	if err != nil {
		r.flaw = err.Error() + ", so it gives no columns"
		return r
	}
	r.summary = parsed
	r.fields = flatten(parsed)
	return r
}

// parseProvenance also refuses one that names files which no result may have.
func parseProvenance(data []byte) (result.Provenance, error) {
	p, err := result.ParseProvenance(data)
	if err != nil {
		return p, err
	}
	return p, result.CheckNames(p.Files)
}

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte(byteOrderMark)) }
