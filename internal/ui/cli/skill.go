package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/ui/skill"
	"github.com/drover-cli/drover/internal/ui/tui"
)

func (a *commandLine) skillCommand() *cobra.Command {
	var onlyPrint bool
	command := &cobra.Command{
		Use:   "skill [" + strings.Join(skill.CLIs(), "|") + "]...",
		Short: "Teach your own agent to use drover",
		Long: `Install a short skill in your own settings for Claude Code, Codex and Pi, or for
those named. It has the agent ask for missing targets and leave decisions to you.
A file that you have edited is never overwritten.`,
		Example:   "  drover skill\n  drover skill claude\n  drover skill --print",
		ValidArgs: skill.CLIs(),
		RunE: func(_ *cobra.Command, clis []string) (err error) {
			switch {
			case onlyPrint && a.json:
				return a.printJSON(struct {
					Skill string `json:"skill"`
				}{skill.Text})
			case onlyPrint:
				return a.print(skill.Text)
			case len(clis) == 0:
				clis = skill.CLIs()
			}
			return a.installSkills(clis)
		},
	}
	command.Flags().BoolVar(&onlyPrint, "print", false, "print the skill and install nothing")
	return command
}

func (a *commandLine) installSkills(clis []string) (err error) {
	type installation struct {
		CLI     string        `json:"cli"`
		Path    string        `json:"path"`
		Outcome skill.Outcome `json:"outcome"`
	}
	skills := make([]installation, len(clis))
	for i, cli := range clis {
		skills[i].CLI = cli
		skills[i].Path, err = skill.Path(cli)
		if err != nil {
			return err
		}
	}
	code := model.ExitDone
	for i := range skills {
		s := &skills[i]
		s.Outcome, err = skill.Install(s.Path)
		if err != nil {
			return err
		}
		if !a.json {
			fmt.Fprintf(a.stdout, "%-9s %-6s %s\n", s.Outcome, s.CLI, tui.Harmless(s.Path))
		}
		if s.Outcome == skill.Kept {
			a.note("%s has your edits; to replace it, delete it and run `drover skill %s`", s.Path, s.CLI)
			code = model.ExitFailed
		}
	}
	if a.json {
		err = a.printJSON(struct {
			Skills []installation `json:"skills"`
		}{skills})
	}
	if err != nil {
		return err
	}
	return exitWith(code)
}
