package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/workspace/result"
	"github.com/drover-cli/drover/internal/workspace/source"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// loadLastFindings reads the last result's findings, and fetches the code that they cite.
// That comes before the analysis, since a login may not last until its end.
func (r *run) loadLastFindings(ctx context.Context) (err error) {
	last := r.target.Previous
	if last == nil || durable.Exists(r.Publication()) {
		return nil
	}
	origin := finding.Origin{
		Identity: r.order.Target.Identity, Method: cmp.Or(last.Method, r.order.Plan.Method.Name), Revision: last.Revision,
	}
	listed, _ := finding.Read([]byte(last.Files[result.SummaryFile])) // a summary that is not JSON has none
	u := &r.lastFindings
	u.Last = last.Findings.Join(origin, listed)
	u.LastRevision = last.Revision
	isCited := slices.ContainsFunc(u.Last, func(f finding.Tracked) bool {
		return f.Revision == last.Revision && len(f.Evidence) > 0
	})
	switch {
	case last.Revision == r.source.Revision:
		u.LastSource = os.DirFS(r.Source())
	case isCited && source.IsCommit(last.Revision):
		u.LastSource, err = r.acquireLast(ctx, last.Revision)
	}
	return err
}

// acquireLast freezes the whole of a revision, since the last result may have seen more than the
// method's paths now allow. It returns nil if the source no longer has it.
func (r *run) acquireLast(ctx context.Context, revision string) (fs.FS, error) {
	// Like any source it is not synced, and so is trusted only for the boot that wrote it.
	dir := filepath.Join(r.LastSource(), result.Digest([]byte(host.Boot()))[:8])
	if durable.Exists(dir) {
		return os.DirFS(dir), nil
	}
	if err := durable.RemoveAll(r.LastSource()); err != nil {
		return nil, err
	}
	_, err := source.AcquireEarlier(ctx, r.order.Target, revision, dir)
	if err == nil {
		return os.DirFS(dir), nil
	}
	// An outage is waited out, since verdicts would lapse for want of their code.
	gone, isUnavailable := errors.AsType[*source.Unavailable](err)
	if ctx.Err() != nil || !isUnavailable || gone.HostFault.Kind != "" {
		return nil, job.SourceHalt(ctx, err)
	}
	fmt.Fprintf(os.Stderr, "findings are followed by their wording, since revision %s cannot be had: %s\n",
		revision, gone.Reason)
	return nil, durable.RemoveAll(r.LastSource())
}

// trackFindings follows the last result's findings into the new one. It returns nil if neither has a list of them.
func (r *run) trackFindings(files workflow.Files) *finding.Tracking {
	// A summary that is absent or not JSON has no list, and so resolves nothing.
	findings, _ := finding.Read([]byte(files[result.SummaryFile]))
	u := r.lastFindings
	if findings == nil && len(u.Last) == 0 {
		return nil
	}
	u.Origin = finding.Origin{
		Identity: r.order.Target.Identity, Method: r.order.Plan.Method.Name, Revision: r.source.Revision,
	}
	u.Findings = findings
	u.Source = os.DirFS(r.Source())
	u.Anchor = !source.IsCommit(r.source.Revision)
	u.Covers = func(path string) bool { return findings != nil && (path == "" || r.source.Shows(path)) }
	return u.Track()
}
