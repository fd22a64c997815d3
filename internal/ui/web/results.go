package web

import (
	"cmp"
	"context"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/tools/citation"
	"github.com/drover-cli/drover/internal/ui/report"
)

const (
	// linesAround is how many lines are shown on either side of those that are cited.
	linesAround          = 3
	mostCitedLines       = 200
	mostExcerptLineBytes = 2000
)

func (s *Server) findings(ctx context.Context, _ url.Values) (*report.Findings, error) {
	// A cancelled query would cost the backend its connection.
	return report.ReadFindings(context.WithoutCancel(ctx), s.backend, s.feed.loader.Method)
}

func (s *Server) changes(ctx context.Context, query url.Values) (*report.Changes, error) {
	return report.ReadChanges(context.WithoutCancel(ctx), s.backend, s.feed.loader.Method, query.Get("since"))
}

// excerpt is the lines First to Last of a source's file, among others. Lines start at line From.
type excerpt struct {
	Lines []string `json:"lines"`
	From  int      `json:"from"`
	First int      `json:"first"`
	Last  int      `json:"last"`
	// Missing says why there are none.
	Missing string `json:"missing,omitempty"`
}

// lines reads a place such as "a.go:3-5" in the frozen source of the run that made a row's result.
func (s *Server) lines(ctx context.Context, query url.Values) (*excerpt, error) {
	_, row, err := s.find(ctx, query)
	if err != nil {
		return nil, err
	}
	held := row.Held
	if held == nil || cmp.Or(query.Get("revision"), held.Source.Revision) != held.Source.Revision {
		return &excerpt{Missing: "These lines are in another revision than the result's."}, nil
	}
	// A provenance may come from anyone's commit, so its run is not trusted to be a name.
	folder := job.At(s.backend.State(), held.Run).Source()
	if !filepath.IsLocal(held.Run) || filepath.Base(held.Run) != held.Run || !durable.Exists(folder) {
		return &excerpt{Missing: "The source is not on this machine: it was cleaned, or analysed elsewhere."}, nil
	}
	path, first, last := parsePlace(query.Get("place"))
	shown := &excerpt{From: max(1, first-linesAround), First: first, Last: last}
	to := min(last, first+mostCitedLines-1) + linesAround
	shown.Lines, err = citation.NewSource(folder, nil).Lines(ctx, path, shown.From, to)
	if err != nil {
		return nil, err
	}
	if shown.From+len(shown.Lines) <= first {
		return &excerpt{Missing: "The file has no such line."}, nil
	}
	for i, line := range shown.Lines {
		shown.Lines[i] = report.Clip(line, mostExcerptLineBytes)
	}
	return shown, nil
}

func parsePlace(place string) (path string, first, last int) {
	colon := strings.LastIndex(place, ":")
	from, to, _ := strings.Cut(place[colon+1:], "-")
	first, _ = strconv.Atoi(from)
	last, _ = strconv.Atoi(to)
	return place[:max(colon, 0)], first, max(first, last)
}
