package model

import (
	"cmp"
	"strings"
)

// Program is how the operator starts drover, so that advice can be pasted. The zero value is plain drover.
type Program struct {
	// Name is the program's name, if it is not drover.
	Name string
	// Dir is the -C that the operator needs to reach the workspace, if any.
	Dir string
	// Flags are other global flags that every command needs, quoted for a shell.
	Flags []string
}

// Command is the command line that runs the program with args.
func (p Program) Command(args string) string {
	words := []string{cmp.Or(p.Name, "drover")}
	if p.Dir != "" {
		words = append(words, "-C", Quote(p.Dir))
	}
	words = append(words, p.Flags...)
	return strings.Join(append(words, args), " ")
}

// Mention is Command as a message quotes it.
func (p Program) Mention(args string) string { return "`" + p.Command(args) + "`" }

// Steps words steps for this program. Those that run another, such as git, stay as they are.
func (p Program) Steps(steps []Step) []Step {
	worded := make([]Step, len(steps))
	for i, step := range steps {
		if step.args != "" {
			step.Command = p.Command(step.args)
		}
		step.Why = strings.ReplaceAll(step.Why, "`"+Program{}.Command(""), "`"+p.Command(""))
		worded[i] = step
	}
	return worded
}

// Step is a command for the operator to type.
type Step struct {
	Command string `json:"command"`
	Why     string `json:"why"`
	// args are the arguments of a step that runs drover itself.
	args string
}

// NewStep is a step that runs drover with args. Program.Steps words it for its reader.
func NewStep(args, why string) Step {
	return Step{Command: Program{}.Command(args), Why: why, args: args}
}

// TextIn adds -C dir to the drover commands that a message quotes in backticks. It is
// for messages from the lower layers and from stored runs, which do not know their reader.
func TextIn(dir, text string) string {
	if dir == "" {
		return text
	}
	program := Program{Dir: dir}.Command("")
	return strings.NewReplacer(
		"`drover -C ", "`drover -C ",
		"`drover ", "`"+program,
		"&& drover ", "&& "+program,
	).Replace(text)
}
