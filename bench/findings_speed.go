package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// findingsSpeed times the commands in a clone where every result has resolved one finding, and gained one.
func findingsSpeed(r *rig) {
	p := place{r, r.path("findings")}
	check(os.MkdirAll(p.root, 0o755))
	p.git("init", "--quiet", "--template=")
	var script bytes.Buffer
	for version := range 2 {
		fmt.Fprintf(&script, "commit refs/heads/main\ncommitter Bench <bench@example.invalid> %d +0000\ndata 0\n", version)
		for n := range r.large {
			identity := fmt.Sprint("github.com/acme/service-", n)
			for name, text := range resultWithFindings(identity, version, r.findingsEach) {
				folder := target.Target{Identity: identity}.Slug()
				fmt.Fprintf(&script, "M 100644 inline results/m/%s/%s\ndata %d\n%s\n", folder, name, len(text), text)
			}
		}
	}
	importer := p.command("git", "fast-import", "--quiet")
	importer.Stdin = &script
	start(importer).wait(0)

	var listed struct{ Findings []struct{} }
	check(json.Unmarshal(p.run("findings", "--json").stdout.Bytes(), &listed))
	if len(listed.Findings) != r.large*r.findingsEach {
		failf("%d findings were listed", len(listed.Findings))
	}
	r.note("results and findings", count(r.large)+" and "+count(len(listed.Findings)))
	for _, line := range []string{
		"findings", "findings --json", "findings --format csv", "findings --since HEAD~ --json", "diff HEAD~",
		"diff HEAD~ --json",
	} {
		var cpu []time.Duration
		took := r.median(func() {
			cmd := p.command(append([]string{r.drover}, strings.Fields(line)...)...)
			output := must(os.Create(r.path("findings.out")))
			defer output.Close()
			cmd.Stdout = output
			cpu = append(cpu, start(cmd).wait(0).cpu())
		})
		figure := fmt.Sprintf("%s (CPU %s)", duration(took), duration(percentile(cpu, 50)))
		r.row("`"+line+"`", figure, within(took, 2*time.Second))
	}
}

// resultWithFindings makes the files of a result, whose findings are numbered from version.
func resultWithFindings(identity string, version, each int) map[string][]byte {
	type place struct {
		Path  string `json:"path"`
		Line  int    `json:"line"`
		Quote string `json:"quote"`
	}
	type claim struct {
		Title    string `json:"title"`
		Severity string `json:"severity"`
		Evidence place  `json:"evidence"`
	}
	summary := struct {
		Answer   string  `json:"answer"`
		Findings []claim `json:"findings"`
	}{Answer: "It still uses the deprecated client in several packages."}
	for n := version; n < version+each; n++ {
		summary.Findings = append(summary.Findings, claim{
			fmt.Sprintf("Handler %d of %s calls the deprecated client", n, identity), []string{"high", "medium", "low"}[n%3],
			place{fmt.Sprintf("internal/handlers/h%d.go", n), 40 + n + version, "reply, err := legacy.Call(ctx, request)"},
		})
	}
	text := must(json.MarshalIndent(summary, "", "  "))
	hash := func(parts ...any) string { return result.Digest(fmt.Append(nil, identity, parts)) }
	p := result.Provenance{
		Format: result.Format, Identity: identity, Name: identity, Kind: target.Repository, Run: hash(version)[:24],
		Method:  result.MethodRef{Name: "m", Commit: hash(1)[:40], Digest: hash(2), Answers: hash(3)},
		Profile: result.ProfileRef{Name: "default", Harness: "claude", Digest: hash(4)},
		Steps:   make([]model.AnsweredStep, 1), Columns: map[string]string{"team": "payments"},
		Files: map[string]string{"report.md": hash(5, version), result.SummaryFile: result.Digest(text)},
	}
	p.Source.Revision = hash(6, version)[:40]
	p.Findings = finding.Update{Findings: must(finding.Read(text))}.Track()
	for i := range p.Findings.Listed {
		p.Findings.Listed[i].ID = hash("finding", i+version)[:12]
	}
	if version > 0 {
		p.Findings.Earlier = []finding.Earlier{{
			Record: finding.Record{ID: hash("finding", 0)[:12], State: finding.Resolved}, Title: "Handler 0", Severity: "high",
			Evidence: []finding.Evidence{{Path: "internal/handlers/h0.go", Line: 40}}, Revision: hash(6, 0)[:40],
		}}
	}
	return map[string][]byte{
		result.SummaryFile: text, result.ProvenanceFile: must(json.MarshalIndent(p, "", "  ")), "report.md": []byte(identity),
	}
}
