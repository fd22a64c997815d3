package report

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/drover-cli/drover/internal/git"
	"github.com/drover-cli/drover/internal/result"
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

// place is where a result's files are: in a Git tree, or in a publication's folder.
type place struct{ tree, publication string }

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
}

func (c content) whole() bool { return int64(len(c.data)) == c.size }

// readFiles reads committed files through one git process, and published ones from disk.
func readFiles(ctx context.Context, repo git.Repo, refs []fileRef) ([]content, error) {
	contents := make([]content, len(refs))
	var names []string
	var positions []int
	for i, ref := range refs {
		var err error
		if ref.tree != "" {
			names, positions = append(names, ref.tree+":"+ref.name), append(positions, i)
		} else if contents[i], err = readPublished(ref); err != nil {
			return nil, err
		}
	}
	return contents, repo.ReadObjects(ctx, names, func(i int, object git.Object) (err error) {
		if at := positions[i]; object.Type == "blob" {
			contents[at], err = readStart(object.Content, object.Size, refs[at].limit)
		}
		return err
	})
}

func readPublished(ref fileRef) (content, error) {
	file, err := os.OpenInRoot(ref.publication, ref.name)
	if errors.Is(err, fs.ErrNotExist) {
		return content{}, nil
	} else if err != nil {
		return content{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return content{}, err
	}
	return readStart(file, info.Size(), ref.limit)
}

func readStart(r io.Reader, size, limit int64) (content, error) {
	c := content{data: make([]byte, min(size, limit)), size: size, found: true}
	_, err := io.ReadFull(r, c.data)
	return c, err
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
		results[i] = parseResult(at, contents[2*i], contents[2*i+1])
	}
	return results, nil
}

func parseResult(at place, provenance, summary content) *Result {
	r := &Result{place: at, provenance: withoutBOM(provenance.data)}
	r.Provenance, r.unreadable = result.ParseProvenance(provenance.data)
	if r.unreadable == nil {
		r.unreadable = result.CheckNames(r.Files)
	}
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
	r.summary, r.fields = parsed, flatten(parsed)
	return r
}

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte(byteOrderMark)) }
