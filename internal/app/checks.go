package app

import "github.com/drover-cli/drover/internal/workspace/method"

// CheckOptions describe the work that doctor checks the workspace for.
type CheckOptions struct {
	Selection     method.Selection
	Jobs, Workers int
}

// CheckReport is all that doctor found.
type CheckReport struct {
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
}

// Check is one finding.
type Check struct {
	Name string `json:"name"`
	// Verdict is ok, warn or fail.
	Verdict string `json:"status"`
	Detail  string `json:"detail"`
}
