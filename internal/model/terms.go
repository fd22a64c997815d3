package model

import (
	"time"
)

// Terms bound one invocation. A zero field is no bound.
type Terms struct {
	MaxCost       float64 `json:"max_cost,omitempty"`
	MaxCostPerRun float64 `json:"max_cost_per_run,omitempty"`
	MaxTokens     int64   `json:"max_tokens,omitempty"`
	// WaitUntil is when launches give up waiting for a hold.
	WaitUntil time.Time `json:"wait_until,omitzero"`
}

// CapsCost reports whether any bound is in dollars.
func (t Terms) CapsCost() bool { return t.MaxCost > 0 || t.MaxCostPerRun > 0 }

// Capped reports whether the terms bound spending.
func (t Terms) Capped() bool { return t.CapsCost() || t.MaxTokens > 0 }
