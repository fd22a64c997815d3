package workflows

import (
	"maps"

	"github.com/drover-cli/drover/internal/model"
)

// Doubt is why a run that is still at work on a host needs attention.
type Doubt struct {
	Host string     `json:"Host"`
	Halt model.Halt `json:"Halt"`
}

// DoubtsOf returns what a host last reported.
func (c Control) DoubtsOf(host string) map[string]Doubt {
	own := maps.Clone(c.Doubts)
	maps.DeleteFunc(own, func(_ string, doubt Doubt) bool { return doubt.Host != host })
	return own
}

func (c *Control) setDoubts(host string, doubts map[string]Doubt) {
	maps.DeleteFunc(c.Doubts, func(_ string, doubt Doubt) bool { return doubt.Host == host })
	if c.Doubts == nil && len(doubts) > 0 {
		c.Doubts = map[string]Doubt{}
	}
	maps.Copy(c.Doubts, doubts)
}

// AttentionPause is why no run is placed while any needs attention, or "".
func (c Control) AttentionPause() string {
	return model.AttentionPause(len(c.Attention) + len(c.Doubts))
}

// Shown is a record as the operator sees it.
func (c Control) Shown(r Record) Record {
	if doubt, ok := c.Doubts[r.ID]; ok {
		r.Run = r.Doubted(&doubt.Halt)
	}
	return r
}
