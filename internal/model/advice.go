package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Step is a command for the operator to type.
type Step struct {
	Command string `json:"command"`
	Why     string `json:"why"`
}

// Caps are what the present or last working command may spend. Zero is no cap.
type Caps struct {
	MaxCost          float64 `json:"max_cost,omitempty"`
	MaxCostPerTarget float64 `json:"max_cost_per_target,omitempty"`
	MaxTokens        int64   `json:"max_tokens,omitempty"`
}

// resume repeats the caps, since a pasted command without them would spend with no bound.
func (c Caps) resume(waiting ...Target) Step {
	step := Step{"drover resume", "goes on"}
	dollars := func(amount float64) string { return strconv.FormatFloat(amount, 'f', -1, 64) }
	if c.MaxCost > 0 {
		step.Command += " --max-cost " + dollars(c.MaxCost)
	}
	if c.MaxTokens > 0 {
		step.Command += fmt.Sprint(" --max-tokens ", c.MaxTokens)
	}
	if c.MaxCost > 0 || c.MaxTokens > 0 {
		step.Why += ", and may spend that much again"
	}
	if c.MaxCostPerTarget == 0 {
		return step
	}
	// This cap counts all that a target has ever cost, so the same one would let nothing go on.
	raised := c.MaxCostPerTarget
	for _, t := range waiting {
		for t.Code == TargetBudget && raised <= max(t.Usage.KnownUSD, c.MaxCostPerTarget) {
			raised *= 2
		}
	}
	if step.Command += " --max-cost-per-target " + dollars(raised); raised > c.MaxCostPerTarget {
		step.Why += ", under a higher cap for each target"
	}
	return step
}

// Steps is what to type for a target that needs the operator, in order.
func (t Target) Steps(caps Caps) []Step {
	steps, resumes := t.decision(Quote(t.Identity))
	if resumes {
		steps = append(steps, caps.resume(t))
	}
	return steps
}

// decision is the step that the target waits for, if any, and whether a resume follows.
func (t Target) decision(name string) (steps []Step, resumes bool) {
	retry := func(why string) ([]Step, bool) { return []Step{{"drover retry " + name, why}}, true }
	switch {
	case t.Code == AuditInterrupted:
		return []Step{{"drover acknowledge " + name, "lets the audit go on"}}, true
	case t.Status == Attention:
		return []Step{{"drover acknowledge " + name, "allows one replacement launch"}}, true
	case t.Code == Cancelled && t.Worktree == "":
		return nil, false // it was cleaned, so there is no run to retry
	case t.Code == Cancelled:
		return retry("undoes the cancel; finished steps are not repeated")
	case t.Code == ResultUnpushed:
		return retry("after `git push`; or repeat your command with --force to run without the last result")
	case t.Code == ResultEdited:
		return retry("once the edit is undone; or repeat your command with --force to replace it")
	case t.Code == WorkflowError:
		return retry("if the method is not at fault; otherwise commit a fix and repeat your command, which starts a new run")
	case t.Status == Stopped || t.Status == Failed:
		return retry("once the cause is dealt with; finished steps are not repeated")
	case t.Code == IntegrationRefused:
		return []Step{{"drover integrate", "once the cause is dealt with; no worker runs again"}}, false
	case t.Code == LeftBranch:
		return []Step{{"drover integrate", "commits again what has left the branch; no worker runs"}}, false
	case t.Code == ResultDeleted:
		return nil, false // a person chose this
	case t.Status == Published && t.Trial:
		return []Step{{"git commit", "the method, once it is right; analyse and batch then reuse what was tried, with no launch"}}, false
	case t.Status == Published && name == everyTarget:
		return []Step{{"drover integrate", "commits the results"}}, false
	case t.Status == Published:
		return []Step{{"drover integrate " + name, "commits the result"}}, false
	}
	return nil, t.Status == Pending
}

const everyTarget = "--all"

// Steps is what to type, the most pressing first. A few targets are named, and many are --all.
func (s Summary) Steps() ([]Step, error) {
	const mostNamed, mostRead = 3, 200
	steps := []Step{}
	if s.Forecast != nil {
		return steps, nil
	}
	var waiting []Target
	for _, status := range []Status{Attention, Failed, Stopped, Published, Pending} {
		targets, err := s.First(mostRead, status)
		if err != nil {
			return nil, err
		}
		for i, t := range targets {
			name := Quote(t.Identity)
			named := len(targets) == 1 || status == Attention && len(targets) <= mostNamed
			if (status == Attention || status == Failed) && (named || i == 0) {
				steps = append(steps, Step{"drover inspect " + name + " --method " + Quote(t.Method), "shows the evidence"})
			}
			if !named {
				name = everyTarget
			}
			own, resumes := t.decision(name)
			for _, step := range own {
				if !slices.ContainsFunc(steps, func(other Step) bool { return other.Command == step.Command }) {
					steps = append(steps, step)
				}
			}
			if resumes {
				waiting = append(waiting, t)
			}
		}
	}
	switch {
	case s.Controlled && s.Counts[Pending]+s.Counts[Running] > 0:
		steps = append(steps, Step{"drover status --watch", "follows the controller that is at work"})
	case len(waiting) > 0:
		steps = append(steps, s.Caps.resume(waiting...))
	case s.Counts[Running] > 0:
		steps = append(steps, Step{s.Caps.resume().Command, "collects the runs that are going on by themselves"})
	}
	if s.Dialect != nil {
		return s.Dialect.Steps(steps), nil
	}
	return StepsIn(s.Directory, steps), nil
}

// Dialect turns drover's advice into that of another program.
type Dialect interface {
	Steps([]Step) []Step
	Text(string) string
}

// Text makes the commands that a message quotes work for the summary's reader.
func (s Summary) Text(text string) string {
	if s.Dialect != nil {
		return s.Dialect.Text(text)
	}
	return TextIn(s.Directory, text)
}

// StepsIn makes steps work for an operator who reaches the workspace with -C dir.
func StepsIn(dir string, steps []Step) []Step {
	for i, step := range steps {
		if rest, ours := strings.CutPrefix(step.Command, "drover "); ours && dir != "" {
			steps[i].Command = "drover -C " + Quote(dir) + " " + rest
		}
	}
	return steps
}

// TextIn is StepsIn for the commands that a message quotes in backticks.
func TextIn(dir, text string) string {
	if dir == "" {
		return text
	}
	program := "drover -C " + Quote(dir) + " "
	return strings.NewReplacer("`drover -C ", "`drover -C ", "`drover ", "`"+program, "&& drover ", "&& "+program).Replace(text)
}

// Quote makes text one word for a POSIX shell.
func Quote(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-:@+,=", r)
	}
	if text != "" && !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
