package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/health"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// findOne returns the first named target's newest record, as it is now.
func (f *Fleet) findOne(ctx context.Context, names app.Names) (workflows.Record, error) {
	if err := f.lookIfStale(ctx); err != nil {
		return workflows.Record{}, err
	}
	records, err := f.findKnown(ctx, names)
	if err != nil {
		return workflows.Record{}, err
	}
	return f.current(ctx, records[0].Key())
}

func (f *Fleet) current(ctx context.Context, key string) (workflows.Record, error) {
	if err := f.refresh(ctx, key); err != nil {
		return workflows.Record{}, err
	}
	record, _ := f.known(key)
	return record, nil
}

// evidenceHost is the host that has the evidence of a record's result, or "" if no host has begun the run.
func evidenceHost(r workflows.Record) string {
	if r.Origin != "" && r.Last != nil && r.Last.Run == r.Origin {
		return cmp.Or(r.Last.Host, r.Host)
	}
	return r.Host
}

// Inspect implements app.Reader. If the run's host does not answer, the detail has the record alone, and says why.
func (f *Fleet) Inspect(ctx context.Context, names app.Names) (app.Detail, error) {
	record, err := f.findOne(ctx, names)
	if err != nil {
		return app.Detail{}, err
	}
	control, err := f.cluster.Control(ctx)
	if err != nil {
		return app.Detail{}, err
	}
	checker := health.NewChecker(f.origin.Workspace, f.state)
	defer checker.Close()
	amended, err := checker.AmendTargets(ctx, []model.Target{f.view(control.Shown(record))}, health.Committed)
	if err != nil {
		return app.Detail{}, err
	}
	detail := app.NewDetail(record.Run, amended[0])
	if host := evidenceHost(record); host != "" {
		detail.Host = model.Text(host)
		f.addEvidence(ctx, &detail, host, record.ResultRun())
	}
	// A fleet has no controller that would refuse a resume.
	detail.Next = detail.NextSteps(control.CapsOn(record), false)
	return detail, nil
}

func (f *Fleet) addEvidence(ctx context.Context, detail *app.Detail, host, run string) {
	listing, err := f.evidence.List(ctx, host, run)
	if err != nil {
		detail.EvidenceNote = model.Text("the launches are not shown: " + err.Error())
		return
	}
	if listing.Folder != "" {
		detail.AddEvidence(listing.Folder, listing.Inspection)
	}
	if listing.Omitted > 0 {
		detail.EvidenceNote = model.Text(fmt.Sprintf("the first %d launches are too many to show", listing.Omitted))
	}
}

// Logs implements app.Reader. It copies the logs from the run's host.
func (f *Fleet) Logs(ctx context.Context, names app.Names) (app.LogSource, error) {
	named, err := f.findOne(ctx, names)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (app.Logs, error) {
		record, err := f.current(ctx, named.Key())
		if err != nil {
			return app.Logs{}, err
		}
		var logs app.Logs
		if host := evidenceHost(record); host != "" {
			logs, err = f.evidence.Logs(ctx, host, record.ResultRun())
			if err != nil {
				return app.Logs{}, fmt.Errorf("%s: %w", record.Target.Identity, err)
			}
		}
		logs.Live = logs.Live || record.Called || record.Status == model.Running
		return logs, nil
	}, nil
}

// PublicationFolders implements app.Reader. It fetches the publications from
// origin, and leaves out those that it cannot get.
func (f *Fleet) PublicationFolders(ctx context.Context, targets []model.Target) (map[model.Text]string, error) {
	// A publication is known by its tree.
	wanted := map[string]model.Text{}
	for _, t := range targets {
		record, found := f.known(workflows.KeyOf(t.Identity, t.Method))
		if found && t.Publication != "" && record.ResultTree() != "" {
			wanted[record.ResultTree()] = t.Publication
		}
	}
	folders := map[model.Text]string{}
	if len(wanted) == 0 {
		return folders, nil
	}
	scratch, err := f.scratchFolder()
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, tree := range slices.Sorted(maps.Keys(wanted)) {
		folder := filepath.Join(scratch, tree)
		if _, err := os.Stat(folder); err != nil {
			missing = append(missing, tree)
			continue
		}
		folders[wanted[tree]] = folder
	}
	var faults []error
	err = f.origin.Read(ctx, missing, func(tree string, files map[string]string) error {
		folder := filepath.Join(scratch, tree)
		if err := result.Unpack(folder, files); err != nil {
			faults = append(faults, err)
			return nil
		}
		folders[wanted[tree]] = folder
		return nil
	})
	if err := errors.Join(append(faults, err)...); err != nil {
		f.note("note: some publications could not be fetched from origin: %v", err)
	}
	return folders, context.Cause(ctx)
}

func (f *Fleet) scratchFolder() (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.scratch != "" {
		return f.scratch, nil
	}
	scratch, err := os.MkdirTemp("", "drover-publications-")
	if err != nil {
		return "", fmt.Errorf("make room for publications: %w", err)
	}
	f.scratch = scratch
	return scratch, nil
}
