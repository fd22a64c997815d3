package pi

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
)

// startMark begins the line that reportStart prints.
const startMark = "drover-start "

// reportStart makes Node.js say how it was started, in place of running its script.
const reportStart = `import { writeFileSync } from "node:fs";
const argv = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
writeFileSync(1, "\n` + startMark + `" + JSON.stringify({ argv, script: process.argv[1], env: process.env }) + "\n");
process.exit(0);`

// skipShim replaces a shim for Pi or Node.js, as pnpm, Volta, mise and asdf make them, with the process that it
// starts. A shim reads and writes what its version manager likes, so it cannot run under Landlock.
// It returns the packages of the script that the shim led to.
func skipShim(p *agent.Plan) (installed []string, _ error) {
	if len(p.Profile.Command) > 0 || harness.IsNodeScript(p.Argv[0], p.Env) {
		return nil, nil
	}
	option := "--import=data:text/javascript," + url.PathEscape(reportStart)
	printed, _ := p.Ask([]string{"NODE_OPTIONS=" + p.Env["NODE_OPTIONS"] + " " + option}, "--version")
	_, report, _ := strings.Cut(printed, startMark)
	var start struct {
		Argv   []string
		Script string
		Env    harness.Env
	}
	_ = json.NewDecoder(strings.NewReader(report)).Decode(&start) // a Pi that is one binary prints none
	last := slices.Index(start.Argv, "--version")
	if last < 0 {
		return nil, nil
	}
	if start.Env[homeVariable] != p.Env[homeVariable] {
		return nil, fmt.Errorf("%s sets %s, which drover cannot follow; set it in your shell", p.Argv[0], homeVariable)
	}
	start.Env["PWD"] = p.Env["PWD"]
	start.Env["TMPDIR"] = p.Env["TMPDIR"]
	start.Env["NODE_OPTIONS"] = strings.TrimSpace(strings.ReplaceAll(start.Env["NODE_OPTIONS"], option, ""))
	p.Env = start.Env
	p.Argv = slices.Delete(start.Argv, last, last+1)
	return harness.ProgramFiles(start.Script), nil
}
