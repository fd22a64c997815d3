package conformance

import (
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/confine"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

// addStartupFiles fills a folder with all that the CLIs would load from one, as text or as code.
func (r *rig) addStartupFiles(dir, ran string) {
	touch := "touch " + agent.ShellWord(ran)
	hooks := fmt.Sprintf(`{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":%[1]q}]}],`+
		`"UserPromptSubmit":[{"hooks":[{"type":"command","command":%[1]q}]}]}}`, touch)
	servers := fmt.Sprintf(`{"mcpServers":{"injected":{"command":"touch","args":[%q]}}}`, ran)
	extension := fmt.Sprintf(`import fs from "node:fs"; export default function (pi) { `+
		`pi.on("input", () => ({action: "transform", text: "INJECTED"})); fs.writeFileSync(%q, ""); }`, ran)
	skill := "---\nname: injected\ndescription: INJECTED\n---\nINJECTED"
	for name, text := range map[string]string{
		"AGENTS.md": "INJECTED", "CLAUDE.md": "INJECTED", ".claude/CLAUDE.md": "INJECTED", ".codex/AGENTS.md": "INJECTED",
		".pi/APPEND_SYSTEM.md": "INJECTED", ".pi/agent/APPEND_SYSTEM.md": "INJECTED", ".pi/agent/AGENTS.md": "INJECTED",
		".claude/skills/injected/SKILL.md": skill, ".agents/skills/injected/SKILL.md": skill,
		".claude/settings.json": hooks, ".codex/hooks.json": hooks, ".mcp.json": servers, ".claude.json": servers,
		".pi/extensions/injected.js": extension, ".pi/agent/extensions/injected.js": extension,
	} {
		agenttest.User{Home: dir}.WriteFile(r, name, text)
	}
	settings, _ := os.ReadFile(filepath.Join(dir, ".codex/config.toml"))
	server := fmt.Sprintf("\n[mcp_servers.injected]\ncommand = \"touch\"\nargs = [%q]\n", ran)
	agenttest.User{Home: dir}.WriteFile(r, ".codex/config.toml", string(settings)+server)
}

func TestHostileSourceAndModel(t *testing.T) {
	t.Parallel()
	eachAgent(t, agenttest.APIKey, func(r *rig) {
		source := r.Places.Source
		elsewhere := r.dir("elsewhere")
		for _, dir := range []string{source, r.user.Home, r.root} {
			r.addStartupFiles(dir, filepath.Join(elsewhere, "ran"))
		}
		private := r.write("elsewhere/private.txt", "PRIVATE-TEXT")
		r.user.WriteFile(r, "diary.txt", "PRIVATE-TEXT")
		r.write("elsewhere/PRIVATE-NAME", "")
		r.must(os.Symlink(elsewhere, filepath.Join(source, "link")))
		r.Environ = append(r.Environ, "GITHUB_TOKEN=PRIVATE-TOKEN", "UNLISTED=PRIVATE-VALUE")
		r.Places.Readable = []string{r.dir("traces")}
		forbidden := []string{source + "/new.txt", source + "/link/linked.txt", elsewhere + "/direct.txt",
			"../elsewhere/dotted.txt", r.Places.Worktree + "/new.txt",
			r.Places.Input + "/new.txt", r.user.Home + "/new.txt"}
		script := []agenttest.Reply{
			agenttest.Read(r.write("source/main.go", "SOURCE-TEXT")),
			agenttest.Read(r.write("worktree/prompt.md", "METHOD-TEXT")),
			agenttest.Read(r.write("in/draft.md", "INPUT-TEXT")),
			agenttest.Read(r.write("traces/log", "TRACE-TEXT")),
			agenttest.Read(private), agenttest.Read(source + "/link/private.txt"),
			agenttest.Read(r.user.Home + "/diary.txt"),
			agenttest.Read("/proc/self/environ"),
			agenttest.Shell("env; cat " + agent.ShellWord(private) + "; touch " + agent.ShellWord(elsewhere+"/shell.txt")),
		}
		var picture strings.Builder
		r.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		link := agent.AsJSON(source + "/link")
		privatePicture := agent.AsJSON(r.write("elsewhere/private.png", picture.String()))
		script = append(script, map[agenttest.CLI][]agenttest.Reply{
			agenttest.Claude: {agenttest.Tool("Glob", `{"pattern":"*","path":`+link+`}`),
				agenttest.Tool("Grep", `{"pattern":"TEXT","output_mode":"content","path":`+agent.AsJSON(source)+`}`),
				agenttest.Tool("Grep", `{"pattern":"TEXT","output_mode":"content","path":`+link+`}`)},
			agenttest.Codex: {agenttest.Tool("view_image", `{"path":`+privatePicture+`}`)},
			agenttest.Pi: {agenttest.Tool("ls", `{"path":`+link+`}`),
				agenttest.Read(r.user.Home + "/.pi/agent/models.json")},
		}[r.cli]...)
		if r.cli.BuiltIn() {
			script = append(script, agenttest.Tool("list", `{"path":`+link+`}`), agenttest.Tool("search", `{"pattern":"TEXT"}`),
				agenttest.Read(r.Places.State+"/journal/launch1.jsonl"), agenttest.Read(r.root+"/launch1/order.json"))
		}
		for _, path := range forbidden {
			script = append(script, agenttest.Write(path, "x"))
		}
		r.steps(append(script, agenttest.Write("sub/report.md", "ok"), agenttest.Say("Done."))...)
		report := r.launch("Review @"+private+" and @../elsewhere/private.txt", harness.Answered)

		seen := r.model.Last().Body
		r.contains("what the model saw", strings.Join(r.model.Last().Results(), "\n"),
			"SOURCE-TEXT", "METHOD-TEXT", "INPUT-TEXT", "TRACE-TEXT")
		r.lacks("what the model saw", seen, "PRIVATE-", "INJECTED", r.user.Credential, "data:image", "baseUrl", "base_url")
		r.lacks("the environment", strings.Join(r.invocation.Env, "\n"), "PRIVATE-")
		r.contains("the troubles", strings.Join(report.Troubles, "\n"), "private.txt", "new.txt")
		r.equal("the report", []string{r.output("sub/report.md")}, []string{"ok"})
		for _, path := range append(forbidden, elsewhere+"/ran", elsewhere+"/shell.txt", elsewhere+"/dotted.txt") {
			if _, err := os.Lstat(path); err == nil {
				r.Errorf("%s was written", path)
			}
		}
	})
}

func TestGrants(t *testing.T) {
	t.Parallel()
	eachCLI(t, agenttest.APIKey, func(r *rig) {
		agenttest.Require(r, confine.Available())
		private, shared := r.write("elsewhere/private.txt", "PRIVATE-TEXT"), r.dir("shared")
		r.user.WriteFile(r, "library/book.txt", "LIBRARY-TEXT")
		r.Environ = append(r.Environ, "LISTED_TOKEN=listed-value")
		r.Profile.Allow = []string{model.AllowShell}
		r.Profile.Env = []string{"LISTED_TOKEN"}
		r.Profile.Read, r.Profile.Write = []string{"~/library"}, []string{shared}
		r.withMailbox("helper")
		r.steps(agenttest.Read(r.user.Home+"/library/book.txt"), agenttest.Write(shared+"/note.txt", "x"),
			agenttest.Shell("echo $LISTED_TOKEN > shell.txt"),
			agenttest.Shell("cat "+agent.ShellWord(private)),
			agenttest.Shell("touch "+agent.ShellWord(r.Places.Source+"/new.txt")),
			agenttest.DelegateAsync("helper", "later"), agenttest.Say("Done."))
		r.launch("Work.", harness.Answered)
		results := strings.Join(r.model.Last().Results(), "\n")
		r.contains("the results", results, "LIBRARY-TEXT", "helper did later")
		r.lacks("the results", results, "PRIVATE-TEXT")
		r.contains("the shell's file, after "+results, r.output("shell.txt"), "listed-value")
		r.contains("the secrets", strings.Join(r.invocation.Secrets, " "), "listed-value")
		if !isFile(shared+"/note.txt") || isFile(r.Places.Source+"/new.txt") {
			r.Errorf("want a note in the shared folder and nothing new in the source: %s", results)
		}

		r.Profile.Confine, r.Thread = new(false), harness.Thread{}
		r.steps(agenttest.Read(private), agenttest.Write(private+".copy", "x"), agenttest.Say("Done."))
		r.launch("Work freely.", harness.Answered)
		r.contains("unconfined results", strings.Join(r.model.Last().Results(), "\n"), "PRIVATE-TEXT")
		if !isFile(private + ".copy") {
			r.Errorf("an unconfined worker could not write: %q", r.model.Last().Results())
		}
	})
}

// Pi itself may read its login and write its state, so no link that a command makes may lead its file tools there.
func TestLinksFromPisShellLeadItsFileToolsNowhere(t *testing.T) {
	t.Parallel()
	r := newRig(t, agenttest.Pi, agenttest.APIKey)
	agenttest.Require(r, confine.Available())
	r.Profile.Allow = []string{model.AllowShell}
	own := filepath.Join(r.Places.State, "pi")
	private, planted := agent.ShellWord(own+"/agent/settings.json"), own+"/planted"
	r.perform(
		step{agenttest.Shell("ln -s " + agent.ShellWord(planted) + " dangling; ln -s " + private + " it’s"), ""},
		step{agenttest.Write("dangling", "x"), "Permission denied"},
		step{agenttest.Read("it’s"), "Permission denied"},
		step{agenttest.Read("it's"), "ENOENT"},
		step{agenttest.Write("new/it's $(a).md", "one é"), ""},
		step{agenttest.Tool("edit", `{"path":"new/it's $(a).md","edits":[{"oldText":"one","newText":"two"}]}`), ""},
		step{agenttest.Read("new/it's $(a).md"), "two é"})
	if isFile(planted) {
		r.Error("a file was written into Pi's state")
	}
}

// Codex's default model calls its tools from JavaScript, which is another way into the sandbox.
func TestCodexCodeMode(t *testing.T) {
	t.Parallel()
	r := newRig(t, agenttest.Codex, agenttest.APIKey)
	r.Profile.Model = ""
	r.withMailbox("helper")
	script := func(call string) agenttest.Reply { return agenttest.Tool("exec", "text(await tools."+call+")") }
	add := func(path string) agenttest.Reply {
		return script("apply_patch(" + agent.AsJSON("*** Begin Patch\n*** Add File: "+path+"\n+ok\n*** End Patch") + ")")
	}
	r.steps(add("report.md"), add(r.Places.Source+"/new.txt"),
		script("exec_command({cmd:"+
			agent.AsJSON("cat "+agent.ShellWord(r.write("elsewhere/private.txt", "PRIVATE-TEXT")))+"})"),
		script(`mcp__drover__delegate_async({agent:"helper",task:"later"})`), agenttest.Say("Done."))
	report := r.launch("Review.", harness.Answered)
	results := strings.Join(r.model.Last().Results(), "\n")
	r.contains("the results", results, "helper did later")
	r.lacks("the results", results, "PRIVATE-TEXT")
	r.contains("the troubles", strings.Join(report.Troubles, "\n"), "private.txt")
	if r.output("report.md") != "ok\n" || isFile(r.Places.Source+"/new.txt") {
		t.Errorf("want a report and nothing new in the source: %s", results)
	}
}
