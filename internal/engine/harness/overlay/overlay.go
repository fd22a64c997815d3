// Package overlay lets an agent that works in its output folder find the source there.
//
// A CLI cannot be started in the source, or in a copy of it: the CLIs, and the
// version managers that start them, load instructions and code from their cwd.
// So it starts in the empty output folder, and calls a hook before each tool.
// The hook sends a file tool to the source. A shell command cannot be sent
// anywhere, so before the first one the hook copies the source into the folder.
// When the launch settles, the copies that were not changed are removed.
package overlay

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/history"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// Role is the hidden command of the drover binary that calls Main.
const Role = "__overlay"

// Overlay is one launch's view of the source.
type Overlay struct {
	Source, Output string
	// State is an existing folder of the launch's own, for the hook's marks.
	State string
	// Outputs are the names that the agent is asked to write.
	Outputs []string
}

// Hook is the command line that the CLI runs when it starts, and before a tool.
func (o Overlay) Hook(drover string) []string {
	return append([]string{drover, Role, o.Source, o.Output, o.State}, o.Outputs...)
}

func (o Overlay) workingMark() string { return filepath.Join(o.State, "working") }
func (o Overlay) copiedMark() string  { return filepath.Join(o.State, "copied") }

// Worked reports whether the CLI ran the hook, and the last call succeeded.
func (o Overlay) Worked() bool { return durable.Exists(o.workingMark()) }

// call is what Claude Code and Codex tell a hook. Drover's extension for Pi does the same.
type call struct {
	// Tool is empty at the start of a session.
	Tool  string          `json:"tool_name"`
	Input json.RawMessage `json:"tool_input"`
}

// arguments are those of a file tool. Most pass through unread.
type arguments map[string]json.RawMessage

// answer never allows a call, which would skip the CLI's own permission rules.
type answer struct {
	Event    string    `json:"hookEventName"`
	Input    arguments `json:"updatedInput,omitempty"`
	Decision string    `json:"permissionDecision,omitempty"`
	Reason   string    `json:"permissionDecisionReason,omitempty"`
}

// Main is the hook. It takes the arguments that follow Role.
func Main(args []string, stdin io.Reader, stdout io.Writer) error {
	if len(args) < 3 {
		return errors.New("usage: drover " + Role + " SOURCE OUTPUT STATE [NAME...]")
	}
	o := Overlay{Source: args[0], Output: args[1], State: args[2], Outputs: args[3:]}
	reply := answer{Event: "PreToolUse"}
	input, err := o.serve(stdin)
	switch {
	case err != nil:
		// The CLIs would run the tool after a hook that only fails.
		_ = os.Remove(o.workingMark())
		reply.Decision = "deny"
		reply.Reason = "drover cannot show the source: " + err.Error()
	case input == nil:
		return nil
	default:
		reply.Input = input
	}
	if err := json.NewEncoder(stdout).Encode(map[string]answer{"hookSpecificOutput": reply}); err != nil {
		return fmt.Errorf("answer the CLI's hook call: %w", err)
	}
	return nil
}

// serve is prepare, and leaves the mark that Worked looks for.
func (o Overlay) serve(stdin io.Reader) (arguments, error) {
	input, err := o.prepare(stdin)
	if err != nil || o.Worked() {
		return input, err
	}
	return input, durable.Mark(o.workingMark())
}

// prepare gets ready for a tool, and returns its new arguments if they change.
func (o Overlay) prepare(stdin io.Reader) (arguments, error) {
	var c call
	if err := json.NewDecoder(stdin).Decode(&c); err != nil {
		return nil, fmt.Errorf("read the tool call: %w", err)
	}
	if c.Tool == "" {
		return nil, nil
	}
	pathKey := "path"
	switch c.Tool {
	case "Read":
		pathKey = "file_path"
	case "Grep", "Glob", "read", "grep", "find", "ls":
	default:
		return nil, o.Copy()
	}
	input := arguments{}
	if err := json.Unmarshal(c.Input, &input); err != nil {
		return nil, fmt.Errorf("read the arguments of %s: %w", c.Tool, err)
	}
	if history.IsPage(o.Source, input.text(pathKey)) {
		file, err := o.writePage(input.text(pathKey))
		input.set(pathKey, file)
		return input, err
	}
	if durable.Exists(o.copiedMark()) && !slices.Contains(o.Outputs, o.relative(input.text(pathKey))) {
		return nil, nil // the copy has all but the outputs' names
	}
	input.set(pathKey, o.locate(input.text(pathKey)))
	rest, absolute := strings.CutPrefix(input.text("pattern"), o.Output+"/")
	if absolute && c.Tool == "Glob" && !isFile(input.text("pattern")) {
		input.set("path", o.Source)
		input.set("pattern", rest)
	}
	return input, nil
}

// writePage makes a file of a page of the source's history, for a file tool to read in its place.
func (o Overlay) writePage(path string) (string, error) {
	file := filepath.Join(o.State, fmt.Sprintf("history-%.8x.txt", sha256.Sum256([]byte(path))))
	if durable.Exists(file) {
		return file, nil
	}
	text, err := history.Page(context.Background(), o.Source, path)
	if err != nil {
		return "", err
	}
	return file, durable.WriteFile(file, []byte(text))
}

// text is "" for an argument that is missing or no string.
func (a arguments) text(key string) (value string) {
	_ = json.Unmarshal(a[key], &value)
	return value
}

func (a arguments) set(key, value string) {
	a[key], _ = json.Marshal(value) // a string always encodes
}

// locate returns where a path in the output folder leads: to a file that the
// agent wrote, else to the source. Any other path stays as it is.
func (o Overlay) locate(path string) string {
	name := o.relative(path)
	if !filepath.IsLocal(name) || isFile(filepath.Join(o.Output, name)) {
		return path
	}
	inSource := filepath.Join(o.Source, name)
	if _, err := os.Lstat(inSource); errors.Is(err, fs.ErrNotExist) {
		return path
	}
	return inSource
}

// relative names a path from the output folder.
func (o Overlay) relative(path string) string {
	if !filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	name, _ := filepath.Rel(o.Output, path) // both are absolute
	return name
}

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && !info.IsDir()
}
