package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/result"
	"github.com/drover-cli/drover/internal/workspace/source"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// BasisOf is the basis of a committed result.
func BasisOf(p result.Provenance) model.Basis {
	return model.Basis{
		Run: p.Run, MethodDigest: p.Method.Digest, ProfileDigest: p.Profile.Digest, Programs: p.Method.Programs,
		Revision: p.Source.Revision, Params: p.Params, Status: model.Integrated,
	}
}

// Shelf is what Screen asks of the committed results; see result.Shelf.
type Shelf interface {
	Has(slug string) bool
	Lookup(slug string) (p result.Provenance, found bool, err error)
	Missing(slug string, p result.Provenance) ([]string, error)
	Edited(slug string) ([]string, error)
	Files(slug string) (map[string]string, error)
}

// Confirm reports whether an outcome that matches an order can really be had.
type Confirm func(model.Basis) (bool, error)

// Screen decides whether an order needs a run at all, asking the source for its
// head and no more. It returns the basis that makes a run needless: the
// committed result on shelf, or one of earlier, which are outcomes that only the
// queue knows of. If a run is needed it returns nil, having saved the
// committed result for the workflow's target.previous.
func (j Job) Screen(ctx context.Context, order model.Order, shelf Shelf, earlier []model.Basis, confirm Confirm) (*model.Basis, error) {
	slug := order.Target.Slug()
	committed, found, err := shelf.Lookup(slug)
	foreign := errors.Is(err, result.ErrForeign)
	if err != nil && !foreign {
		return nil, err
	}
	if !order.Plan.Force {
		if found && !foreign {
			if earlier, err = withCommitted(shelf, slug, committed, earlier); err != nil {
				return nil, err
			}
		}
		basis, err := current(ctx, order, earlier, confirm)
		if err != nil {
			return nil, err
		}
		// An older result that comes back replaces the committed one, as a new one would.
		comesBack := basis != nil && basis.Status == model.Published && basis.Commit != "" && basis.Run != committed.Run
		if basis == nil || comesBack {
			if err := refuseEdited(order, shelf, foreign); err != nil {
				return nil, err
			}
		}
		if basis != nil {
			return basis, nil
		}
	}
	if !found || foreign {
		return nil, nil
	}
	files, err := shelf.Files(slug)
	if err == nil {
		err = durable.MkdirAll(string(j))
	}
	if err != nil {
		return nil, err
	}
	return nil, durable.WriteJSON(j.PreviousPath(), workflow.Previous{Revision: committed.Source.Revision, Files: files})
}

// withCommitted puts the committed result before the earlier outcomes. One that lacks
// files is not current: it is to be committed again, unless that would undo other edits.
func withCommitted(shelf Shelf, slug string, committed result.Provenance, earlier []model.Basis) ([]model.Basis, error) {
	basis := BasisOf(committed)
	missing, err := shelf.Missing(slug, committed)
	if err != nil {
		return nil, err
	}
	if len(missing) > 0 {
		edited, err := shelf.Edited(slug)
		if err != nil || !slices.Equal(edited, missing) {
			return nil, err
		}
		basis.Status = model.Published
	}
	if i := slices.IndexFunc(earlier, func(b model.Basis) bool { return b.Run == basis.Run }); i >= 0 {
		basis.Commit = earlier[i].Commit
	}
	return append([]model.Basis{basis}, earlier...), nil
}

func current(ctx context.Context, order model.Order, candidates []model.Basis, confirm Confirm) (_ *model.Basis, err error) {
	var head string
	for _, basis := range candidates {
		if !basis.SameMethod(order.Plan.Method, order.Target) {
			continue
		}
		if head == "" {
			if head, err = source.Head(ctx, order.Target); err != nil {
				return nil, SourceHalt(ctx, err)
			}
		}
		if !source.Unchanged(ctx, order.Target, basis.Revision, head) {
			continue
		}
		confirmed, err := confirm(basis)
		if err != nil {
			return nil, err
		}
		if confirmed {
			return &basis, nil
		}
	}
	return nil, nil
}

// refuseEdited stops a run whose result would replace a person's work.
func refuseEdited(order model.Order, shelf Shelf, foreign bool) error {
	slug := order.Target.Slug()
	if order.Plan.Method.Trial || !shelf.Has(slug) {
		return nil
	}
	what := "it has no readable " + result.ProvenanceFile
	if !foreign {
		edited, err := shelf.Edited(slug)
		if err != nil || len(edited) == 0 {
			return err
		}
		what = strings.Join(edited, ", ")
	}
	return model.Haltf(model.ResultEdited, "the result in %s was edited by hand (%s); use --force to replace it",
		order.ResultPath(), what)
}

// SourceHalt gives an error of package source its cause.
func SourceHalt(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	unavailable, ok := errors.AsType[*source.Unavailable](err)
	switch {
	case !ok:
		return model.Gravest(fmt.Errorf("acquire the source: %w", err), model.Because(model.PreparationFailed))
	case unavailable.LoginRefused:
		return &model.Halt{Code: model.GitLoginRefused, Reason: unavailable.Reason}
	}
	return &model.Halt{Code: model.SourceUnavailable, Reason: unavailable.Reason}
}
