package workflows

import (
	"maps"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/engine/holds"
)

// ProbeLease is how long a host keeps the right to probe without asking again.
const ProbeLease = 10 * time.Second

// Hold is a hold, and the one host that may probe it.
type Hold struct {
	Hold    holds.Hold `json:"Hold"`
	Prober  string     `json:"Prober"`
	Granted time.Time  `json:"Granted"`
}

// HoldsInForce leaves out the holds that no work of the present command has met or waited for.
func (c Control) HoldsInForce() (inForce []holds.Hold) {
	for _, id := range slices.Sorted(maps.Keys(c.Holds)) {
		if held := c.Holds[id]; !held.Hold.ProbeNow || held.Prober != "" {
			inForce = append(inForce, held.Hold)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.GitHolds)) {
		for _, hold := range c.GitHolds[name] {
			if !slices.ContainsFunc(inForce, func(other holds.Hold) bool { return other.GitHost == hold.GitHost }) {
				inForce = append(inForce, hold)
			}
		}
	}
	return inForce
}

func (c *Control) setGitHolds(name string, inForce []holds.Hold) {
	delete(c.GitHolds, name)
	if len(inForce) == 0 {
		return
	}
	if c.GitHolds == nil {
		c.GitHolds = map[string][]holds.Hold{}
	}
	c.GitHolds[name] = inForce
}

// allowProbes is holds.Store.AllowProbes for the whole fleet.
func (c *Control) allowProbes() {
	c.GitHolds = nil
	for id, held := range c.Holds {
		held.Hold.ProbeNow = true
		c.Holds[id] = Hold{Hold: held.Hold}
		if held.Hold.Key == "" {
			c.lift(id)
		}
	}
}

func (c *Control) lift(id string) {
	c.Lifted[id] = c.Holds[id].Hold.Renewed
	delete(c.Holds, id)
}

func (c *Control) mergeHolds(r Report, now time.Time) {
	c.setGitHolds(r.Name, r.GitHolds)
	for _, lifted := range r.Lifted {
		if held, ok := c.Holds[lifted.ID()]; ok && !held.Hold.Renewed.After(lifted.Renewed) {
			c.lift(lifted.ID())
		}
	}
	for _, hold := range r.Held {
		known := c.Holds[hold.ID()].Hold
		probed := known.ProbeNow && hold.Renewed.After(known.Renewed)
		// A host that was away may still have a hold that is long over.
		if hold.Renewed.After(c.Lifted[hold.ID()]) && (probed || hold.Until.After(known.Until)) {
			hold.Message = Clip(hold.Message)
			c.Holds[hold.ID()] = Hold{Hold: hold}
		}
	}
	for _, id := range r.Probes {
		if held, ok := c.Holds[id]; ok && (held.Prober == r.Name || now.Sub(held.Granted) > ProbeLease) {
			c.Holds[id] = Hold{Hold: held.Hold, Prober: r.Name, Granted: now}
		}
	}
}
