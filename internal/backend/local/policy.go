package local

import (
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/state"
)

// This file opens to the fleet the rules that it shares with the controller.

// View is a run whose folder is in dir, as every interface shows it.
func View(dir state.Dir, run model.Run) model.Target { return (&Queue{State: dir}).view(run) }

// Decided is the status that an operator's decision leads to.
func Decided(verb string) model.Status { return decided[verb] }

// Instead names the decision that fits a status, as the end of a message.
func Instead(status model.Status) string { return instead(status) }
