package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/confine"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

// shim stands for a program as a version manager's does: it looks the program up in the manager's
// folder, which a variable names, and writes there.
func (r *rig) shim(name string) string {
	env := harness.EnvOf(r.Environ)
	program, err := harness.LookPath(name, env["PATH"])
	r.must(err)
	r.write("manager/"+name, program)
	r.Environ = append(r.Environ, "ASDF_DATA_DIR="+r.dir("manager"), "PATH="+r.dir("shims")+":"+env["PATH"])
	return r.write("shims/"+name,
		"#!/bin/sh\nset -e\ntouch \"$ASDF_DATA_DIR/used\"\nexec \"$(cat \"$ASDF_DATA_DIR/"+name+"\")\" \"$@\"\n")
}

func (r *rig) adapter() agent.Harness {
	found, err := registry.For(r.Profile.Harness)
	r.must(err)
	return found.(agent.Harness)
}

func TestAnAgentBehindAShimWorksConfined(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		cli     agenttest.CLI
		shimmed string
	}{{agenttest.Codex, "codex"}, {agenttest.Pi, "pi"}, {agenttest.Pi, "node"}} {
		t.Run(string(c.cli)+" with a shim for "+c.shimmed, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.cli, agenttest.APIKey)
			r.shim(c.shimmed)
			r.Profile.Allow = []string{model.AllowShell}
			private := r.write("manager/private", "PRIVATE-TEXT")
			r.perform(step{agenttest.Shell("echo $((6 * 7))"), "42"},
				step{agenttest.Shell("cat " + agent.ShellWord(private)), "cat: "})
		})
	}
}

func TestPackagesThatPnpmLinksAreReadable(t *testing.T) {
	t.Parallel()
	s := newSession(t, model.ProfileSettings{}, nil)
	script := s.write("store/cli/node_modules/@maker/cli/main.js", "")
	link := func(target, name string) { s.must(os.Symlink(s.dir(target), filepath.Join(s.root, name))) }
	link("store/a/node_modules/a", "store/cli/node_modules/@maker/a")
	link("store/b/node_modules/b", "store/a/node_modules/b")
	link("store/a/node_modules/a", "store/b/node_modules/a")
	link("own/project", "store/cli/node_modules/project")
	s.equal("the readable folders", harness.ProgramFiles(script),
		[]string{s.dir("store/cli/node_modules"), s.dir("store/a/node_modules"), s.dir("store/b/node_modules")})
}

func TestASetUpThatConfinementBreaksIsRefusedBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	t.Run("pi", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, agenttest.Pi, agenttest.APIKey)
		// A profile's command is never skipped, so this shim has to run confined.
		r.Profile.Command = []string{r.shim("pi")}
		_, err := r.adapter().CheckAs(r.Context(), r.Profile, harness.EnvOf(r.Environ))
		r.contains("the refusal", fmt.Sprint(err), "pi does not start under confinement", "Permission denied")
	})
	t.Run("codex", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, agenttest.Codex, agenttest.APIKey)
		// This wrapper hides where the binary is, and is part of the method, so intake cannot try it.
		r.write("worktree/codex", "#!/bin/sh\ncase \"$*\" in *apply_patch*) exit 1;; esac\nexec "+
			agent.ShellWord(agenttest.Program(t, agenttest.Codex))+" \"$@\"\n")
		r.Environ = append(r.Environ, "PATH="+strings.SplitN(harness.EnvOf(r.Environ)["PATH"], ":", 2)[1])
		r.Profile.Command = []string{"./codex"}
		r.Places.Launch = r.dir("launch")
		_, err := r.adapter().Invoke(r.Request)
		r.contains("the refusal", fmt.Sprint(err), "codex's sandbox does not work here")
	})
}

func TestGitWorksInAShellWithoutTheUsersSettings(t *testing.T) {
	t.Parallel()
	eachCLI(t, agenttest.APIKey, func(r *rig) {
		agenttest.Require(r, confine.Available())
		r.user.WriteFile(r, ".gitconfig", "[http]\nextraHeader = PRIVATE-TOKEN\n")
		r.user.WriteFile(r, ".config/git/ignore", "*.log\n")
		r.Profile.Allow = []string{model.AllowShell}
		r.perform(
			step{agenttest.Shell(`cd "$TMPDIR"; git init -qb b r; cd r; touch f; echo "<$(git status -s 2>&1)>"`), "<?? f>"},
			step{agenttest.Shell("git config --list && echo status $?"), "status 0"},
			step{agenttest.Shell("env"), "HOME="})
		r.lacks("what the commands printed", strings.Join(r.model.Last().Results(), "\n"), r.user.Credential)
	})
}
