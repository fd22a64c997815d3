package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/drover-cli/drover/internal/crash"
	"github.com/drover-cli/drover/internal/durable"
	"github.com/drover-cli/drover/internal/fleet/depot"
	"github.com/drover-cli/drover/internal/fleet/flow"
	"github.com/drover-cli/drover/internal/queue"
	"github.com/drover-cli/drover/internal/result"
)

// outgoing is a list on its way to the server, which takes a target at a time.
// It is on disk meanwhile, so that a command that is killed loses none of it.
type outgoing struct {
	Shift   int64
	Records []flow.Record
}

func (f *Fleet) outbox() string { return f.local.State.Path("outbox") }

// send submits new records.
func (s *Shift) send(ctx context.Context, records []flow.Record) error {
	f := s.fleet
	path := filepath.Join(f.outbox(), fmt.Sprintf("%s.%d.json", f.board.Queue, s.number))
	if err := cmp.Or(f.local.State.Create(), durable.MkdirAll(f.outbox())); err != nil {
		return err
	}
	if err := durable.WriteJSON(path, outgoing{s.number, records}); err != nil {
		return err
	}
	for i := range records {
		records[i].Shift, records[i].Had = s.number, f.records[records[i].Key()].HadBy(f.clone)
	}
	if err := f.addPriors(ctx, records); err != nil {
		return err
	}
	err := each(ctx, records, func(ctx context.Context, fresh flow.Record) error {
		crash.Point("before submit")
		record, err := f.board.Submit(ctx, fresh)
		if err != nil {
			return err
		}
		if difference := queue.Difference(record.Run, *fresh.Plan, fresh.Target); difference != "" {
			f.note("note: %s", difference)
		}
		f.learn(record)
		return nil
	})
	if err != nil {
		return err
	}
	return os.RemoveAll(path)
}

// sendLeftovers submits what killed commands in this clone had not sent yet.
func (s *Shift) sendLeftovers(ctx context.Context) error {
	f := s.fleet
	files, _ := os.ReadDir(f.outbox())
	for _, file := range files {
		if ours, _ := filepath.Match(f.board.Queue+".*.json", file.Name()); !ours {
			continue
		}
		path := filepath.Join(f.outbox(), file.Name())
		left, _, err := durable.ReadJSON[outgoing](path)
		if err != nil {
			return err
		}
		unsent := slices.DeleteFunc(left.Records, func(r flow.Record) bool {
			known, found := f.records[r.Key()]
			return found && (known.Shift >= left.Shift || !known.Queued.Before(r.Queued))
		})
		if err := s.send(ctx, unsent); err != nil {
			return err
		}
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

// addPriors notes what this clone's branch has for each record's target, and puts that where hosts can read it.
func (f *Fleet) addPriors(ctx context.Context, records []flow.Record) error {
	groups := map[depot.Shelf][]*flow.Record{}
	for i, r := range records {
		if r.Clone == f.clone && !r.Allocated {
			where := depot.Shelf{Clone: f.clone, Branch: r.Plan.Branch, Folder: r.Plan.Method.Results}
			groups[where] = append(groups[where], &records[i])
		}
	}
	for where, group := range groups {
		if err := f.readPriors(ctx, where, group); err != nil {
			return err
		}
		if slices.ContainsFunc(group, func(r *flow.Record) bool { return r.Prior.Tree != "" }) {
			if err := f.depot.Shelve(ctx, where, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Fleet) readPriors(ctx context.Context, where depot.Shelf, records []*flow.Record) error {
	const mostEdits = 5
	shelf, err := result.OpenShelf(ctx, f.depot.Workspace, cmp.Or(where.Branch, "HEAD"), where.Folder)
	if err != nil {
		return err
	}
	defer shelf.Close()
	for _, r := range records {
		slug := r.Target.Slug()
		if r.Prior = (flow.Prior{Tree: shelf.Tree(slug)}); r.Prior.Tree == "" || r.Plan.Force {
			continue
		}
		// The host meets an unreadable provenance for itself.
		edited, err := shelf.Edited(slug)
		if err != nil && !errors.Is(err, result.ErrForeign) && !errors.Is(err, result.ErrNewerFormat) {
			return err
		}
		r.Prior.Edited = edited[:min(len(edited), mostEdits)]
	}
	return nil
}
