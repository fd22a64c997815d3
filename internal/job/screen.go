package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/drover-cli/drover/internal/durable"
	"github.com/drover-cli/drover/internal/method"
	"github.com/drover-cli/drover/internal/outcome"
	"github.com/drover-cli/drover/internal/result"
	"github.com/drover-cli/drover/internal/source"
	"github.com/drover-cli/drover/internal/target"
	"github.com/drover-cli/drover/internal/workflow"
)

// Basis is what an earlier outcome was made from.
type Basis struct {
	Run           string `json:"Run"`
	MethodDigest  string `json:"MethodDigest"`
	ProfileDigest string `json:"ProfileDigest"`
	Revision      string `json:"Revision"`
	// Params is nil unless the workflow read them.
	Params map[string]string `json:"Params"`
	// Status is integrated, published (and withheld from the branch) or local.
	Status outcome.Status `json:"Status"`
}

// BasisOf is the basis of a committed result.
func BasisOf(p result.Provenance) Basis {
	return Basis{
		Run: p.Run, MethodDigest: p.Method.Digest, ProfileDigest: p.Profile.Digest,
		Revision: p.Source.Revision, Params: p.Params, Status: outcome.Integrated,
	}
}

// Receipt ends a claim that b made needless.
func (b Basis) Receipt() *Receipt {
	receipt := &Receipt{Status: outcome.Current, Origin: b.Run, Revision: b.Revision}
	switch b.Status {
	case outcome.Published:
		receipt.Status, receipt.Published = outcome.Published, true
	case outcome.Local:
		receipt.Code, receipt.Reason = outcome.CompletedLocally, "its last run completed locally"
	default:
	}
	return receipt
}

// SameMethod reports whether a new run would differ from b in its source at most.
func (b Basis) SameMethod(m method.Method, t target.Target) bool {
	return b.MethodDigest == m.Digest && b.ProfileDigest == m.Profile.Digest && (b.Params == nil || maps.Equal(b.Params, t.Params.Map()))
}

// Shelf is what Screen asks of the committed results; see result.Shelf.
type Shelf interface {
	Has(slug string) bool
	Lookup(slug string) (p result.Provenance, found bool, err error)
	Edited(slug string) ([]string, error)
	Files(slug string) (map[string]string, error)
}

// Screen decides whether an order needs a run at all, asking the source for its
// head and no more. It returns the basis that makes a run needless: the
// committed result on shelf, or one of earlier, which are outcomes kept only in
// the state folder. If a run is needed it returns nil, having saved the
// committed result for the workflow's target.previous.
func (j Job) Screen(ctx context.Context, order Order, shelf Shelf, earlier []Basis) (*Basis, error) {
	slug := order.Target.Slug()
	committed, found, err := shelf.Lookup(slug)
	foreign := errors.Is(err, result.ErrForeign)
	if err != nil && !foreign {
		return nil, err
	}
	if found && !foreign {
		earlier = append([]Basis{BasisOf(committed)}, earlier...)
	}
	if !order.Plan.Force {
		if basis, err := current(ctx, order, earlier); basis != nil || err != nil {
			return basis, err
		}
		if err := refuseEdited(order, shelf, foreign); err != nil {
			return nil, err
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

func current(ctx context.Context, order Order, candidates []Basis) (_ *Basis, err error) {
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
		if source.Unchanged(ctx, order.Target, basis.Revision, head) {
			return &basis, nil
		}
	}
	return nil, nil
}

// refuseEdited stops a run whose result would replace a person's work.
func refuseEdited(order Order, shelf Shelf, foreign bool) error {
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
	return outcome.Haltf(outcome.ResultEdited, "the result in %s was edited by hand (%s); use --force to replace it",
		order.ResultPath(), what)
}

// ResultPath is where in the workspace the order's result belongs.
func (o Order) ResultPath() string { return o.Plan.Method.Results + "/" + o.Target.Slug() }

// SourceHalt gives an error of package source its cause.
func SourceHalt(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	unavailable, ok := errors.AsType[*source.Unavailable](err)
	switch {
	case !ok:
		return outcome.Gravest(fmt.Errorf("acquire the source: %w", err), outcome.Because(outcome.PreparationFailed))
	case unavailable.LoginRefused:
		return &outcome.Halt{Code: outcome.GitLoginRefused, Reason: unavailable.Reason}
	}
	return &outcome.Halt{Code: outcome.SourceUnavailable, Reason: unavailable.Reason}
}
