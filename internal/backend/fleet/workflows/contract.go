package workflows

import (
	"time"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/state"
)

// The names that Temporal knows.
const (
	TargetWorkflow  = "drover.target"
	ControlWorkflow = "drover.control"
	// Update is the one update of either workflow. It returns the state that it led to.
	Update = "change"
	// Memo is the field of either workflow's memo that holds its state.
	Memo = "state"
)

// The activities. Each takes a Claim. None starts a launch by being repeated.
const (
	PlaceActivity       = "place" // returns a Placement
	WorkActivity        = "work"  // returns a Delivery
	GreetActivity       = "greet"
	CancelActivity      = "cancel"
	AcknowledgeActivity = "acknowledge"
	CleanActivity       = "clean"
)

// Silence is how long a host may be unheard before it counts as unreachable.
const Silence = 10 * time.Second

// historyLength is where a workflow continues as new. It is far below Temporal's
// limit, since a worker that takes a workflow over replays all of it.
const historyLength = 300

// HostQueue is the task queue that one host alone serves. A fleet's own queue
// has its workflow tasks, and the placements that any host may take.
func HostQueue(fleetQueue, host string) string { return fleetQueue + "/" + host }

// An invocation's number is stored as "Shift", here and in Control and Command.

// Claim names one claim of a run. The host reads the rest from the record.
type Claim struct {
	Key        string `json:"Key"`
	Run        string `json:"Run"`
	Entry      int    `json:"Entry"`
	Invocation int64  `json:"Shift"`
	// GitHost is for PlaceActivity: the one that the run has yet to get its source from.
	GitHost string `json:"GitHost,omitempty"`
	// UseAnswer and AtWork are for AcknowledgeActivity, and Clean for CleanActivity.
	AtWork    bool          `json:"AtWork,omitempty"`
	UseAnswer bool          `json:"UseAnswer,omitempty"`
	Clean     model.Removal `json:"Clean,omitempty"`
}

// Placement is a host's offer of a slot. Without a Host it says that the claim's
// invocation lies below Floor, and so is over, or that the target is to be offered again after Delay.
type Placement struct {
	Host  string        `json:"Host"`
	State state.Dir     `json:"State"`
	Floor int64         `json:"Floor"`
	Delay time.Duration `json:"Delay,omitempty"`
}

// Delivery is how a claim ended. Tree is set once origin has the publication.
type Delivery struct {
	Receipt model.Receipt `json:"Receipt"`
	Tree    string        `json:"Tree"`
}

// Register adds both workflows to a worker.
func Register(w worker.WorkflowRegistry) {
	w.RegisterWorkflowWithOptions(runTarget, workflow.RegisterOptions{Name: TargetWorkflow})
	w.RegisterWorkflowWithOptions(runControl, workflow.RegisterOptions{Name: ControlWorkflow})
}

// show puts a workflow's state into its memo.
func show(ctx workflow.Context, state any) {
	if err := workflow.UpsertMemo(ctx, map[string]any{Memo: state}); err != nil {
		panic(err) // the state is plain data, and a panic only has the task tried again
	}
}

// dueToContinue reports whether the workflow should, and can, continue as new.
func dueToContinue(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	long := info.GetCurrentHistoryLength() > historyLength || info.GetContinueAsNewSuggested()
	return long && workflow.AllHandlersFinished(ctx)
}
