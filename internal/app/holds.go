package app

import (
	"slices"

	"github.com/drover-cli/drover/internal/engine/holds"
	"github.com/drover-cli/drover/internal/model"
)

// HoldNews tells what has changed about the holds since it was last asked. The zero value knows of none.
type HoldNews struct {
	noted   []model.Hold
	alarmed []string
}

// Notes has a line for each hold that is new, changed or lifted.
func (n *HoldNews) Notes(now []model.Hold) (notes []string) {
	for _, hold := range now {
		if !slices.ContainsFunc(n.noted, func(was model.Hold) bool { return was.String() == hold.String() }) {
			notes = append(notes, hold.String())
		}
	}
	for _, was := range n.noted {
		if !slices.ContainsFunc(now, func(hold model.Hold) bool { return hold.Subject() == was.Subject() }) {
			notes = append(notes, "the hold on "+was.Subject()+" is lifted")
		}
	}
	n.noted = now
	return notes
}

// Alarming reports whether a hold has become one to call the operator for.
func (n *HoldNews) Alarming(now []holds.Hold) (alarming bool) {
	before := n.alarmed
	n.alarmed = nil
	for _, hold := range now {
		known := slices.Contains(before, hold.ID())
		if known || hold.Lasting() {
			n.alarmed = append(n.alarmed, hold.ID())
			alarming = alarming || !known
		}
	}
	return alarming
}
