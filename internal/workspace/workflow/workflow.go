// Package workflow evaluates a method's Starlark.
//
// Evaluation is pure. Every effect is a step that is handed to a Host together
// with its Place, and the same answers always lead to the same steps at the
// same places. Recording and replay are the Host's business.
package workflow

import (
	"context"
	"encoding/json"
	"strconv"
	"time"
)

// Files maps slash-separated relative names to content, which may be any bytes.
type Files map[string]string

// Place identifies a step by where it stands in the workflow, not by when it
// ran. It is a relative path: "1" is the first step, "2/0/1" the first step in
// branch 0 of the parallel that is step 2, and "1/check-2/1" the first step in
// the check of turn 2 of ask 1. Analyse and Audit each count from "1".
type Place string

func (p Place) child(element string) Place {
	if p == "" {
		return Place(element)
	}
	return p + "/" + Place(element)
}

func (p Place) numbered(n int) Place { return p.child(strconv.Itoa(n)) }

// PreviousFolder is where a correction finds the attempt before it, among its
// inputs. An ask's own inputs cannot use the name.
const PreviousFolder = "previous"

// DeclineFile is where a worker that may decline a task writes why it does.
const DeclineFile = "DECLINED.txt"

// Ask has a worker write files. Its JSON is the recorded request, so a field that is added must be left out when empty.
type Ask struct {
	Role     string   `json:"role"`
	Prompt   string   `json:"prompt"`
	Outputs  []string `json:"outputs"`
	Inputs   Files    `json:"inputs,omitempty"`
	Attempts int      `json:"attempts"`
	Agent    string   `json:"agent,omitempty"`
	// Schemas are JSON Schemas by output name.
	Schemas map[string]json.RawMessage `json:"schemas,omitempty"`
	// Optional are further outputs, which the worker may leave out.
	Optional []string `json:"optional,omitempty"`
	// MayDecline lets the worker stop the target by writing DeclineFile.
	MayDecline bool `json:"may_decline,omitempty"`
	// Violations is never nil. It reports how those outputs that are in files break their schemas.
	Violations func(files Files) []string `json:"-"`
	// Evidence says that Check judges citations and quotations, so the worker should be told their form.
	// Like the rest of Check, it is no part of the recorded request.
	Evidence bool `json:"-"`
	// Check is never nil. It reports missing outputs, schema violations and false
	// evidence and, if there are none, runs the method's own check, whose steps are placed
	// under turn. Call it one turn at a time, before Host.Ask returns.
	Check func(ctx context.Context, turn int, files Files) (problems []string, err error) `json:"-"`
}

// Origin says how an ask's answer came about. A reused answer has the origin of when it was bought.
type Origin struct {
	Attempts                int
	Profile, Harness, Model string
}

// Run starts a program of the method. Its JSON is the recorded request.
type Run struct {
	Argv   []string `json:"argv"`
	Inputs Files    `json:"inputs,omitempty"`
}

// RunResult is how a program ended, by its own exit. A non-zero code is not an error.
type RunResult struct {
	Code   int    `json:"code"`
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

// Host performs a workflow's steps. Its methods are called concurrently under
// parallel, and again from inside Ask.Check. Its errors end the evaluation and
// come back as they are, joined in branch order if there are several.
type Host interface {
	Ask(ctx context.Context, place Place, ask Ask) (Files, error)
	// Origin tells of the answer that Ask has returned for place.
	Origin(place Place) Origin
	Run(ctx context.Context, place Place, run Run) (RunResult, error)
	// Verify checks the citations and quotations in files against the source, with the same outcome each time.
	// It returns the files with the corrections that need no worker, and the problems that do.
	Verify(ctx context.Context, files Files) (corrected Files, problems []string, err error)
	// Discard says that the workflow ended over the failure of the program at
	// place, so that a retry should run it again instead of replaying it.
	Discard(place Place) error
	Print(text string)
}

// Target is what a workflow knows of the thing it analyses.
type Target struct {
	Identity, Name, Kind, Revision string
	Started                        time.Time
	Params                         map[string]string
	// Gaps say what the frozen source lacks, such as submodules.
	Gaps []string
	// Previous is nil if the target has no result yet.
	Previous *Previous
	// Changes is nil unless only the source has changed since Previous, and the two could be compared.
	Changes *Changes
}

// Outcome is what analyse came to.
type Outcome struct {
	// Files is the publication, or nil if the run completed locally.
	Files Files
	// ReadParams and ReadPrevious say whether the workflow looked at
	// target.params and target.previous, so that they may have shaped Files.
	ReadParams, ReadPrevious bool
}
