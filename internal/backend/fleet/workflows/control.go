package workflows

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/holds"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
)

// Control is what is fleet-wide. It grows with hosts and unfinished commands, never with targets.
type Control struct {
	// Invocation counts working commands. Those below Floor were paused, and their
	// targets wait until a command names them again.
	Invocation int64         `json:"Shift"`
	Floor      int64         `json:"Floor"`
	Settings   app.Settings  `json:"Settings"`
	Paused     string        `json:"Paused"`
	Breaker    model.Breaker `json:"Breaker"`
	Budget     app.Budget    `json:"Budget"`
	// Spent is under the present caps.
	Spent ledger.Spending `json:"Spent"`
	// FellShort has the kinds of cap that could not finish another run.
	FellShort []ledger.Kind `json:"FellShort,omitempty"`
	// AtRest has the caps of the unfinished work that those in force are not for.
	AtRest []Caps `json:"AtRest,omitempty"`
	// Notes say what the last command did to the caps.
	Notes []string `json:"Notes,omitempty"`
	// Attention maps the runs that are in attention to their keys. It is bounded
	// by the fleet's slots, since the first of them stops all placement.
	Attention map[string]string `json:"Attention"`
	// Doubts has, by run, those that need attention while their other workers go on.
	Doubts map[string]Doubt `json:"Doubts,omitempty"`
	// Holds are by their ID.
	Holds map[string]Hold `json:"Holds"`
	// GitHolds has, by host, its holds on Git hosts. They are only shown here.
	GitHolds map[string][]holds.Hold `json:"GitHolds,omitempty"`
	// Lifted has, by ID, the renewal of the last hold that was lifted.
	Lifted map[string]time.Time `json:"Lifted"`
	Hosts  map[string]Host      `json:"Hosts"`
}

// Host is what a host last reported.
type Host struct {
	// Charged is all that it has ever spent, so a repeated report adds nothing.
	Charged ledger.Spending `json:"Charged,omitzero"`
	// AtWork is kept up only while the fleet is Counting.
	AtWork int `json:"AtWork,omitempty"`
}

// News changes the Control. Any of its fields may be set.
type News struct {
	Begin *Beginning `json:"Begin,omitempty"`
	// Drain is a reason to pause the fleet, and to end all waiting for usage limits.
	Drain string `json:"Drain,omitempty"`
	// Cleared are runs that are no longer in attention.
	Cleared []string `json:"Cleared,omitempty"`
	// Abandoned are hosts whose runs no longer count as at work.
	Abandoned []string `json:"Abandoned,omitempty"`
	Report    *Report  `json:"Report,omitempty"`
}

// Beginning starts a working command's invocation.
type Beginning struct {
	Settings app.Settings `json:"Settings"`
	Budget   app.Budget   `json:"Budget"`
	// Busy says that an earlier command's targets are still placed or running.
	Busy bool `json:"Busy"`
	// Backlogs are what the earlier commands have left unfinished.
	Backlogs []Backlog `json:"Backlogs,omitempty"`
}

// Report is a host's news.
type Report struct {
	Name string `json:"Name"`
	Host Host   `json:"Host"`
	// Asks is for one more run, which Begun says is not a new one. If it is
	// granted, the host's AtWork in the answer is one higher.
	Asks  bool `json:"Asks,omitempty"`
	Begun bool `json:"Begun,omitempty"`
	Ended *End `json:"Ended,omitempty"`
	// Doubts are all that the host has, by run.
	Doubts map[string]Doubt `json:"Doubts,omitempty"`
	Held   []holds.Hold     `json:"Held,omitempty"`
	Lifted []holds.Hold     `json:"Lifted,omitempty"`
	// GitHolds are all that the host has on Git hosts.
	GitHolds []holds.Hold `json:"GitHolds,omitempty"`
	// Probes are the IDs of the holds that the host asks to probe.
	Probes []string `json:"Probes,omitempty"`
}

// End is how a claim ended. Of Claimed and Settled only what Budget reads is set.
type End struct {
	Claim   Claim        `json:"Claim"`
	Ending  model.Ending `json:"Ending"`
	Claimed model.Run    `json:"Claimed"`
	Settled model.Run    `json:"Settled"`
	// FellShort is the kind of cap that kept the run from beginning, if one did.
	FellShort *ledger.Kind `json:"FellShort,omitempty"`
}

// Pause is why no run is placed, or "".
func (c Control) Pause(now time.Time) string {
	return cmp.Or(c.AttentionPause(), c.stop(now))
}

// stop is a pause that lasts for the rest of the invocation.
func (c Control) stop(now time.Time) string {
	switch halt := c.Account().Exhausted(); {
	case c.Paused != "":
		return c.Paused
	case halt != nil:
		return halt.Reason
	case !c.Settings.StopAt.IsZero() && !now.Before(c.Settings.StopAt):
		return "the time given by --stop-after is up"
	}
	return ""
}

// Counting reports whether placement depends on how many runs are at work in the fleet.
func (c Control) Counting() bool { return c.Settings.Jobs > 0 || c.Settings.Terms.Capped() }

// Admits reports whether one more run may be placed.
func (c Control) Admits(now time.Time, begun bool) bool {
	atWork := 0
	for _, host := range c.Hosts {
		atWork += host.AtWork
	}
	if c.Pause(now) != "" || c.Settings.Jobs > 0 && atWork >= c.Settings.Jobs {
		return false
	}
	return begun || c.Budget.Leaves(c.Account(), atWork, c.spentAtWork())
}

// Matters reports whether an ending would change anything. Most do not, which
// spares the one control workflow a write for each target.
func (c Control) Matters(e model.Ending) bool {
	after := c.Breaker
	after.RefusedLogins = maps.Clone(after.RefusedLogins)
	return c.Counting() || e.Status == model.Attention || after.Note(e) != "" ||
		after.WorkerFailures != c.Breaker.WorkerFailures || !maps.Equal(after.RefusedLogins, c.Breaker.RefusedLogins)
}

// Apply takes in news.
func (c *Control) Apply(news News, now time.Time) {
	if c.Hosts == nil {
		c.Attention = map[string]string{}
		c.Holds = map[string]Hold{}
		c.Lifted = map[string]time.Time{}
		c.Hosts = map[string]Host{}
	}
	for _, run := range news.Cleared {
		delete(c.Attention, run)
		delete(c.Doubts, run)
	}
	for _, name := range news.Abandoned {
		c.Hosts[name] = Host{Charged: c.Hosts[name].Charged}
		c.setDoubts(name, nil)
		delete(c.GitHolds, name)
	}
	if news.Begin != nil {
		c.begin(*news.Begin, now)
	}
	if news.Drain != "" {
		c.Paused = cmp.Or(c.Paused, news.Drain)
		c.Settings.Terms.WaitUntil = now
	}
	if news.Report != nil {
		c.report(*news.Report, now)
	}
}

func (c *Control) begin(b Beginning, now time.Time) {
	was := c.Settings
	stopped := c.stop(now) != ""
	c.Invocation++
	if stopped {
		c.Floor = c.Invocation
	}
	joins := b.Busy && !stopped
	c.changeCaps(b, joins)
	b.Settings.Terms = c.Settings.Terms
	c.Settings = b.Settings
	c.Paused = ""
	c.Breaker = model.Breaker{}
	c.allowProbes()
	if joins {
		c.Settings.Jobs = cmp.Or(b.Settings.Jobs, was.Jobs)
	}
	if !c.Counting() {
		for name, host := range c.Hosts {
			c.Hosts[name] = Host{Charged: host.Charged}
		}
	}
}

func (c *Control) report(r Report, now time.Time) {
	if known, ok := c.Hosts[r.Name]; ok {
		c.Spent = c.Spent.Plus(r.Host.Charged.Minus(known.Charged))
	}
	if !c.Counting() {
		r.Host.AtWork = 0
	}
	c.Hosts[r.Name] = r.Host
	c.setDoubts(r.Name, r.Doubts)
	if end := r.Ended; end != nil {
		c.end(*end)
	}
	c.mergeHolds(r, now)
	if r.Asks && c.Admits(now, r.Begun) {
		r.Host.AtWork++
		c.Hosts[r.Name] = r.Host
	}
}

func (c *Control) end(e End) {
	c.Budget.Note(e.Claimed, e.Settled)
	if e.FellShort != nil && e.Claim.Invocation >= c.Floor && !slices.Contains(c.FellShort, *e.FellShort) {
		c.FellShort = append(c.FellShort, *e.FellShort)
	}
	if e.Ending.Status == model.Attention {
		c.Attention[e.Claim.Run] = e.Claim.Key
	}
	// An earlier invocation's cap or hold is no news about this one.
	if e.Ending.Status != model.Pending || e.Claim.Invocation >= c.Floor {
		c.Paused = cmp.Or(c.Paused, c.Breaker.Note(e.Ending))
	}
}

func runControl(ctx workflow.Context, control Control) error {
	err := workflow.SetUpdateHandler(ctx, Update, func(ctx workflow.Context, news News) (Control, error) {
		control.Apply(news, workflow.Now(ctx))
		show(ctx, control)
		return control, nil
	})
	if err != nil {
		return fmt.Errorf("take updates: %w", err)
	}
	if err := workflow.Await(ctx, func() bool { return dueToContinue(ctx) }); err != nil {
		return fmt.Errorf("wait for news: %w", err)
	}
	return workflow.NewContinueAsNewError(ctx, ControlWorkflow, control)
}
