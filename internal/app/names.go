package app

import (
	"errors"
)

// ErrUnknownTarget means that a name matches no recorded target.
var ErrUnknownTarget = errors.New("is not a recorded target; `drover status` lists them")

// Names are targets as the operator names them: by any spelling of the locator,
// by name, by run, or by a part of the identity that no other target has.
type Names struct {
	Targets []string
	// Method chooses among a target's runs under several methods.
	Method string
	// Dir is where relative paths start.
	Dir string
}
