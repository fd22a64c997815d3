package workflow

import (
	"context"
	"fmt"
	"strings"

	"go.starlark.net/starlark"
)

const (
	provenanceFile = "provenance.json"
	// FindingsFile holds the findings of an audit that returned text.
	FindingsFile = "findings.md"
)

// Analyse evaluates the method's analyse function. Its error is the Host's, the
// context's, a *Stop or an *Error, or several of these joined.
func (p *Program) Analyse(ctx context.Context, host Host, target Target) (Outcome, error) {
	for _, note := range p.notes {
		host.Print(note)
	}
	t := p.newTarget(target)
	value, err := newEvaluation(p, host).call(ctx, "", p.analyse, t)
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{ReadParams: t.readParams.Load(), ReadPrevious: t.readPrevious.Load()}
	// An update depends on all that shaped the result which it builds on.
	if last := t.target.Previous; outcome.ReadPrevious && last != nil && last.ReadParams {
		outcome.ReadParams = true
	}
	if value == starlark.None {
		return outcome, nil
	}
	outcome.Files, err = toFiles(value, provenanceFile)
	if err != nil {
		return Outcome{}, errorAt(p.analyse.Position(), "what analyse returned: %v", err)
	}
	if outcome.Files == nil {
		return Outcome{}, errorAt(p.analyse.Position(), "analyse returned no files; return None to complete without a result")
	}
	return outcome, nil
}

// Audit evaluates the method's audit function, if it has one. result is nil
// after a local completion. The findings are nil if there are none.
func (p *Program) Audit(ctx context.Context, host Host, target Target, result Files) (findings Files, err error) {
	if p.audit == nil {
		return nil, nil
	}
	var published starlark.Value = starlark.None
	if result != nil {
		published = toDict(result)
	}
	value, err := newEvaluation(p, host).call(ctx, "", p.audit, p.newTarget(target), published)
	if err != nil {
		return nil, err
	}
	findings, err = toFindings(value)
	if err != nil {
		return nil, errorAt(p.audit.Position(), "what audit returned: %v", err)
	}
	return findings, nil
}

func toFindings(value starlark.Value) (Files, error) {
	if _, ok := value.(*starlark.Dict); ok {
		return toFiles(value, "")
	}
	remarks, err := toRemarks(value)
	if err != nil || len(remarks) == 0 {
		return nil, err
	}
	if text, ok := value.(starlark.String); ok {
		return Files{FindingsFile: string(text)}, nil
	}
	var list strings.Builder
	for _, remark := range remarks {
		fmt.Fprintf(&list, "- %s\n", strings.ReplaceAll(remark, "\n", "\n  "))
	}
	return Files{FindingsFile: list.String()}, nil
}
