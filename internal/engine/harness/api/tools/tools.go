// Package tools holds the file tools of the built-in worker: list, search, read, write and edit.
//
// They read only what the worker is granted and write only its output folder. Whatever is wrong with a call
// is a result for the model, never an error. Each result says what it showed of the source and the method.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/drover-cli/drover/internal/engine/browse"
	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/looks"
)

// Definition describes a tool to a model.
type Definition struct {
	Name, Description string
	// Schema is the JSON Schema of its arguments.
	Schema json.RawMessage
}

// Definitions are the same for every worker, so that a provider can cache them. They are sent with every
// request, so an argument that is seldom needed is named only by the result that calls for it.
func Definitions() []Definition {
	const text, number, flag = `{"type":"string"}`, `{"type":"integer"}`, `{"type":"boolean"}`
	schema := func(properties, required string) json.RawMessage {
		return json.RawMessage(`{"type":"object","properties":{` + properties + `},"required":[` + required + `]}`)
	}
	return []Definition{
		{
			"list", "List a folder. With a glob pattern, such as *.go or **, list the matching paths at any depth.",
			schema(`"path":`+text+`,"pattern":`+text+`,"offset":`+number, ``),
		},
		{
			"search", "Find the lines that match an RE2 regular expression; (?i) ignores case. glob selects files.",
			schema(`"pattern":`+text+`,"path":`+text+`,"glob":`+text+`,"offset":`+number, `"pattern"`),
		},
		{
			"read", "Read a text, PDF or Word file, with line numbers: limit lines from line offset, or all that fit a page.",
			schema(`"path":`+text+`,"offset":`+number+`,"limit":`+number+`,"column":`+number, `"path"`),
		},
		{
			"write", "Write a whole file in your output folder. With done=true the task ends there, if all its files exist.",
			schema(`"path":`+text+`,"content":`+text+`,"done":`+flag, `"path","content"`),
		},
		{
			"edit", "In a file of your output folder, replace the text old, which must occur once, with new.",
			schema(`"path":`+text+`,"old":`+text+`,"new":`+text+`,"done":`+flag, `"path","old","new"`),
		},
	}
}

// Result is a tool's answer. It can be journalled as it is.
type Result struct {
	// Text is for the model. It is valid UTF-8, and of a call never empty.
	Text string `json:"text"`
	// Failed marks a call that did not do what was asked.
	Failed bool `json:"failed,omitempty"`
	// Looks are what Text shows of the source and the method, for harness.Witness.
	Looks []looks.Look `json:"looks,omitempty"`
	// Doubt, if not empty, says why Text shows more than Looks and the request account for.
	// The worker's looks are then unknown.
	Doubt string `json:"doubt,omitempty"`
	// Fault is set if this machine failed the call, as a full disk does. The model cannot mend that.
	Fault error `json:"-"`
}

func refuse(format string, args ...any) Result {
	return Result{Text: fmt.Sprintf(format, args...), Failed: true}
}

func fault(err error) Result {
	result := Result{Text: "The tool failed: " + err.Error(), Failed: true, Doubt: err.Error()}
	// A granted folder may hold what the user cannot read, and the model can look elsewhere.
	if !errors.Is(err, fs.ErrPermission) {
		result.Fault = err
	}
	return result
}

// Tools serves one launch. Calls may run at once.
type Tools struct {
	places    harness.Places
	folders   []folder
	documents documentReader
	writing   sync.Mutex
}

// New returns the tools for a launch. readable has more absolute paths that the worker may read.
func New(places harness.Places, readable ...string) *Tools {
	return &Tools{places: places, folders: foldersOf(places, readable)}
}

// otherNames are what models that were trained on other agents call the tools.
var otherNames = map[string]string{
	"ls": "list", "glob": "list", "find": "list", "listfiles": "list", "listdir": "list", "listdirectory": "list",
	"grep": "search", "readfile": "read", "writefile": "write", "editfile": "edit", "strreplace": "edit",
}

func canonical(name string) string {
	name = fold(strings.TrimPrefix(name, "functions."))
	if ours, ok := otherNames[name]; ok {
		return ours
	}
	return name
}

// Writes reports whether a tool changes the output folder. The order of such calls matters, and making
// them again in that order, from the same start, restores the folder.
func Writes(name string) bool { return canonical(name) == "write" || canonical(name) == "edit" }

// Finishes reports whether a call is a write or an edit that the model declares to be its last.
func Finishes(name string, input []byte) bool {
	given, err := parseArguments(input)
	return err == nil && Writes(name) && given.flag("done")
}

// Call runs a tool with its name and arguments as the model sent them, which need not be JSON.
func (t *Tools) Call(ctx context.Context, name string, input []byte) Result {
	run, known := map[string]func(context.Context, *arguments) Result{
		"list": t.list, "search": t.search, "read": t.read, "write": t.write, "edit": t.edit,
	}[canonical(name)]
	if !known {
		return refuse("There is no tool %.80q, and no shell. For files use list, search, read, write and edit.", name)
	}
	given, err := parseArguments(input)
	if err != nil {
		return refuse("Nothing was done: %v. Send the call again, with one JSON object as its arguments.", err)
	}
	given.take("done") // see Finishes
	result := run(ctx, given)
	if ignored := given.unused(); len(ignored) > 0 {
		result.Text = fmt.Sprintf("%s\n[Unknown arguments were ignored: %.200s.]",
			strings.TrimSuffix(result.Text, "\n"), strings.Join(ignored, ", "))
	}
	result.Text = strings.ToValidUTF8(result.Text, "\uFFFD")
	return result
}

// Map is a line for a conversation's first prompt that says what is at the top of the source. Its Text is
// empty if there is nothing to say. Its Looks count like those of a call.
func (t *Tools) Map(ctx context.Context) Result {
	if t.places.Source == "" {
		return Result{}
	}
	result := t.show(ctx, ".", browse.Request{Action: browse.Map})
	switch {
	case result.Failed:
		result.Text = ""
	case result.Text != "":
		result.Text = "The source's root has, besides any other files: " + result.Text
	}
	return result
}
