package node

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/drover-cli/drover/internal/app/intake"
	"github.com/drover-cli/drover/internal/backend/fleet/origin"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/method"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// methods remembers what this host has pinned and checked, which most runs share.
type methods struct {
	mu      sync.Mutex
	pinned  map[method.Selection]model.Method
	checked map[checking]bool
}

type checking struct {
	commit, method, profile string
	terms                   model.Terms
}

// order completes a record with this host's copies of the method and of drover.
// A run that was prepared keeps its order, so an upgrade changes nothing about it.
func (n *node) order(ctx context.Context, c *claim, record workflows.Record) (model.Order, error) {
	order, found, _ := durable.ReadJSON[model.Order](c.job.OrderPath())
	var err error
	if !found {
		order, err = n.newOrder(ctx, c, record)
	}
	order.Target.CredentialRepo = n.Origin.GitDir
	return order, err
}

// newOrder pins what a run needs, and writes that down so that clean spares it.
func (n *node) newOrder(ctx context.Context, c *claim, record workflows.Record) (order model.Order, err error) {
	defer n.State.HoldPins(ctx)()
	order = record.Order()
	order.Plan.Method, err = n.pin(ctx, record.Plan.Method)
	if err != nil {
		return order, err
	}
	order.Plan.Method.AssumedPrograms = record.Plan.Method.AssumedPrograms
	order.Plan.Method.Alike = record.Plan.Method.Alike
	order.Plan.Drover, err = n.State.Pin(n.program)
	if err != nil {
		return order, err
	}
	return order, durable.CacheJSON(n.claimPath(c.Claim)+job.ClaimedOrderSuffix, order)
}

// pin reads the submitted method from its commit, and makes sure that it is the same here.
func (n *node) pin(ctx context.Context, submitted model.Method) (model.Method, error) {
	n.methods.mu.Lock()
	defer n.methods.mu.Unlock()
	selection := method.Selection{Method: submitted.Name, Profile: submitted.Profile.Name, Revision: submitted.Commit,
		Checked: true}
	m, known := n.methods.pinned[selection]
	if !known || !durable.Exists(m.Snapshot) {
		commits, err := n.Origin.Git().ResolveCommits(ctx, submitted.Commit)
		if err != nil {
			return m, err
		}
		if commits[0] == "" {
			if err := n.Origin.FetchBranches(ctx); err != nil {
				return m, err
			}
		}
		m, err = method.Select(ctx, n.Origin.Workspace, selection, n.State.Snapshots())
		if err != nil {
			return m, err
		}
		if n.methods.pinned == nil {
			n.methods.pinned = map[method.Selection]model.Method{}
		}
		n.methods.pinned[selection] = m
	}
	if m.Digest != submitted.Digest || m.Profile.Digest != submitted.Profile.Digest {
		return m, model.Haltf(model.GuardRefused,
			"method %s at %.12s is not what the submitter saw; use one release of drover-fleet everywhere", m.Name, m.Commit)
	}
	return m, nil
}

// check makes the refusals that intake had to leave to the host.
func (ms *methods) check(ctx context.Context, m model.Method, terms model.Terms) error {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	key := checking{m.Commit, m.Name, m.Profile.Name, terms.Amounts()}
	if ms.checked[key] {
		return nil
	}
	if ms.checked == nil {
		ms.checked = map[checking]bool{}
	}
	err := intake.CheckProfiles(ctx, m, terms)
	ms.checked[key] = err == nil
	return err
}

// findExisting returns the receipt for a run that an earlier outcome makes needless, or nil.
func (n *node) findExisting(
	ctx context.Context, j job.Job, order model.Order, record workflows.Record,
) (*model.Receipt, error) {
	read := func() (files map[string]string, err error) {
		err = n.Origin.Read(ctx, []string{record.Prior.Tree}, func(_ string, found map[string]string) error {
			files = found
			return nil
		})
		return files, err
	}
	receipt, err := intake.FindExisting(ctx, j, order, intake.Facts{
		Results: priorResult{record.Prior, order.Plan.Method, order.Target, read},
		Earlier: record.Earlier(),
		// Of the results that are not whole on the submitter's branch, the fleet has only its own last one.
		Available: func(b model.Basis) (bool, error) { return record.Last != nil && record.Last.Run == b.Run, nil },
	})
	switch {
	case !errors.Is(err, origin.ErrMissing):
		return receipt, err
	case order.Plan.Force:
		return nil, nil
	}
	return nil, model.Haltf(model.ResultUnpushed,
		"the result in %s is not on origin, where hosts read it for target.previous", order.ResultPath())
}

// priorResult is the submitter's branch, as far as one target goes. It implements intake.Results.
type priorResult struct {
	workflows.Prior
	method model.Method
	target target.Target
	read   func() (map[string]string, error)
}

func (p priorResult) Edited(string) ([]string, error) { return p.Prior.Edited, nil }

func (p priorResult) Missing(string, result.Provenance) ([]string, error) {
	return p.Prior.Missing, nil
}

// Lookup gives as much of the provenance as tells whether the result is current, and if not, why.
func (p priorResult) Lookup(string) (provenance result.Provenance, found bool, err error) {
	provenance.Run = p.Run
	provenance.Source.Revision = p.Revision
	provenance.Source.PartDigest = p.PartDigest
	provenance.Source.Part = p.target.Part
	switch {
	case p.Foreign:
		err = result.ErrForeign
	case p.Fault != "":
		err = errors.New(p.Fault)
	case p.SameMethod:
		provenance.Method.Digest = p.method.Digest
		provenance.Profile.Digest = p.method.Profile.Digest
		provenance.Method.Programs = p.method.Programs
		if p.ReadParams {
			provenance.Params = p.target.Params.Map()
		}
	case p.OtherProfile:
		provenance.Method.Digest = p.method.Digest
	}
	return provenance, p.Tree != "", err
}

func (p priorResult) File(_, name string) (string, error) {
	files, err := p.read()
	if err != nil {
		return "", fmt.Errorf("read the target's last result: %w", err)
	}
	return files[name], nil
}

func (p priorResult) Files(string) (map[string]string, error) {
	files, err := p.read()
	if err != nil {
		return nil, fmt.Errorf("read the target's last result: %w", err)
	}
	delete(files, result.ProvenanceFile)
	return files, nil
}
