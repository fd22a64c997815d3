package codex

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// sandbox is what the commands of a confined Codex may touch.
func sandbox(p *agent.Plan, home string) permissions {
	rules := harness.Reach(p.Request)
	// The sandbox starts Codex's own binary again, through links below its home.
	programs := slices.Concat(harness.Installation(p.Argv[0], p.Env), p.Wrapped("codex"), behindShim(p),
		[]string{filepath.Join(home, "tmp"), p.Places.Drover})
	access := map[string]string{":minimal": "read"}
	for _, path := range slices.Concat(rules.Read, programs) {
		access[path] = "read"
	}
	for _, path := range append(rules.Write, p.Env["TMPDIR"]) {
		access[path] = "write"
	}
	delete(access, "")
	network := p.Profile.Allows(model.AllowShell) && p.Profile.Allows(model.AllowWeb)
	return permissions{Filesystem: access, Network: toggle{Enabled: network}}
}

// behindShim is the installation of the binary that a shim starts, as pnpm, Volta, mise and asdf make them.
// If that cannot be found out, the trial says what is wrong.
func behindShim(p *agent.Plan) []string {
	if harness.IsNodeScript(p.Argv[0], p.Env) {
		return nil
	}
	scratch := filepath.Join(p.Places.WorkerDir(), "codex")
	if err := harness.MakePrivateDir(scratch); err != nil {
		return nil
	}
	defer func() { _ = durable.RemoveAll(scratch) }()
	// Codex gives its commands a link to itself under this name.
	const findSelf = `printf '\nbinary=%s\n' "$(readlink "$(command -v apply_patch)")"`
	printed, _ := p.Ask([]string{"CODEX_HOME=" + scratch}, "sandbox", "--", "/bin/sh", "-c", findSelf)
	_, binary, _ := strings.Cut(printed, "\nbinary=")
	binary, _, _ = strings.Cut(binary, "\n")
	if !filepath.IsAbs(binary) {
		return nil
	}
	// Its package has the programs that it brings, such as ripgrep.
	if bundle := filepath.Dir(filepath.Dir(binary)); durable.Exists(filepath.Join(bundle, "codex-package.json")) {
		return []string{bundle}
	}
	return harness.ProgramFiles(binary)
}

// trials run a command in the sandbox that the model's commands will have.
func trials(p *agent.Plan) []agent.Trial {
	if !agent.Confined(p.Profile) || runtime.GOOS != "linux" {
		return nil
	}
	return []agent.Trial{{
		Argv: append(p.Program(), "sandbox", "--", "/bin/sh", "-c", "true"),
		Failure: "codex's sandbox does not work here; allow unprivileged user namespaces, " +
			"add the folder of codex's binary to the profile's read",
	}}
}
