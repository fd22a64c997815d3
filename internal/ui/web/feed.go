package web

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/ui/report"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// restFactor is how much longer than its last reading the feed rests before the
// next, so that a page left open takes little from a busy batch.
const restFactor = 9

// mostRest bounds that after a slow reading.
const mostRest = 5 * time.Second

// restAfter is when the rest after a reading that has just ended is over.
func restAfter(began time.Time) time.Time {
	return time.Now().Add(min(restFactor*time.Since(began), mostRest))
}

// feed keeps the report up to date for however many pages, and does nothing while none asks.
type feed struct {
	mu      sync.Mutex
	loader  report.Loader
	stamp   []byte
	rested  time.Time
	edition *edition
}

// edition is the report at one time. It never changes.
type edition struct {
	report    *report.Report
	table     report.Table
	positions map[string]int
	// usual is how long a run takes.
	usual time.Duration
	// version grows with each edition, also across restarts, and changed is each row's.
	version int64
	changed []int64
	// base is the oldest version from which the changed rows alone lead here.
	base int64
}

// update brings a page up to date. Unless it is whole, it has only the rows that changed.
type update struct {
	report.Table
	Version int64 `json:"version"`
	Whole   bool  `json:"whole"`
}

func (f *feed) latest(ctx context.Context) (*edition, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	began := time.Now()
	if began.Before(f.rested) {
		return f.edition, nil
	}
	// The work is for every page, and a cancelled query would cost the backend its connection.
	ctx = context.WithoutCancel(ctx)
	stamp, err := f.takeStamp(ctx)
	if err != nil || bytes.Equal(stamp, f.stamp) {
		return f.edition, err
	}
	loaded, err := f.loader.Load(ctx)
	if err != nil {
		return nil, err
	}
	next, err := follow(f.edition, loaded)
	if err != nil {
		return nil, err
	}
	if f.edition != nil {
		f.rested = restAfter(began)
	}
	f.edition = next
	f.stamp = stamp
	return next, nil
}

// takeStamp returns something that changes whenever the report would, and is much cheaper to make.
func (f *feed) takeStamp(ctx context.Context) ([]byte, error) {
	backend := f.loader.Backend
	var stamp struct {
		Records  int64          `json:"Records"`
		Head     []string       `json:"Head"`
		Settings []byte         `json:"Settings"`
		Status   model.Summary  `json:"Status"`
		Running  []model.Target `json:"Running"`
	}
	var err error
	stamp.Records, err = backend.Version(ctx)
	if err != nil {
		return nil, err
	}
	// The loader reports what is wrong with the settings.
	stamp.Settings, _ = os.ReadFile(filepath.Join(backend.Workspace().Root, config.FileName))
	stamp.Head, err = backend.Workspace().Git().ResolveCommits(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	stamp.Status, err = backend.Recorded(ctx)
	if err != nil {
		return nil, err
	}
	for target, err := range stamp.Status.Targets(model.Running) {
		if err != nil {
			return nil, err
		}
		stamp.Running = append(stamp.Running, target)
	}
	encoded, err := json.Marshal(stamp)
	if err != nil {
		return nil, fmt.Errorf("note the state of the report: %w", err)
	}
	return encoded, nil
}

// follow makes the edition after last, which is nil for the first.
func follow(last *edition, loaded *report.Report) (*edition, error) {
	table, err := loaded.Table()
	if err != nil {
		return nil, err
	}
	now := time.Now().UnixMicro()
	if last == nil {
		last = &edition{base: now}
	}
	next := &edition{
		report: loaded, table: table, version: max(now, last.version+1), base: last.base,
		positions: make(map[string]int, len(table.Rows)), changed: make([]int64, len(table.Rows)),
	}
	next.usual = usualTime(loaded.Rows)
	kept := 0
	for i, row := range loaded.Rows {
		next.positions[row.Key()], next.changed[i] = i, next.version
		if at, found := last.positions[row.Key()]; found {
			kept++
			if bytes.Equal(last.table.Rows[at], table.Rows[i]) {
				next.changed[i] = last.changed[at]
			}
		}
	}
	if kept < len(last.positions) {
		next.base = next.version
	}
	return next, nil
}

// since is what a page that shows an earlier version lacks, or nil if nothing.
func (e *edition) since(version int64) *update {
	if version == e.version {
		return nil
	}
	u := &update{Table: e.table, Version: e.version, Whole: version < e.base || version > e.version}
	if !u.Whole {
		u.Rows = []json.RawMessage{}
		for i, row := range e.table.Rows {
			if e.changed[i] > version {
				u.Rows = append(u.Rows, row)
			}
		}
	}
	return u
}
