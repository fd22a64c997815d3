package citation

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/drover-cli/drover/internal/model/finding"
)

// Cited is a citation, and the offsets at which a text spells it.
type Cited struct {
	finding.Evidence
	From, To int
}

var errNoSource = errors.New("there is no source to read")

// Find returns the citations in prose, in order. With no source to ask, it takes only names that can only be files'.
func Find(text string) []Cited {
	if isBareWord(text) {
		return nil
	}
	r := &reader{Source: &Source{}, err: errNoSource, meant: map[string][]string{}}
	var found []Cited
	done := 0
	for _, c := range r.citations(text, false) {
		from, to := min(c.pathAt.from, c.firstAt.from), max(c.firstAt.to, c.lastAt.to, c.pathAt.to)
		// Of several lines after one path, the later ones are just their numbers.
		if from < done {
			from = c.firstAt.from
		}
		if from >= done {
			found = append(found, Cited{c.Evidence, from, to})
			done = to
		}
	}
	return found
}

// Lines returns those lines from first to last that a cited file has.
func (s *Source) Lines(ctx context.Context, written string, first, last int) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.newReader(ctx)
	defer r.close()
	name := r.exact(written)
	if name == "" && len(r.meanings(written)) == 1 {
		name = r.meanings(written)[0]
	}
	if name == "" {
		return nil, fmt.Errorf("the source has no file %s", written)
	}
	if size := r.measure(name); size.kind.IsBinary() || size.unreadable != "" {
		return nil, fmt.Errorf("%s is not a text file", name)
	}
	text, whole := r.content(name)
	if r.err != nil {
		return nil, r.err
	}
	if !whole {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxText>>20)
	}
	var lines []string
	number := 0
	for line := range strings.Lines(text) {
		number++
		if number >= first && number <= last {
			lines = append(lines, strings.TrimRight(line, "\r\n"))
		}
	}
	return lines, nil
}
