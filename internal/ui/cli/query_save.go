package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/drover-cli/drover/internal/app/query"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/ui/tui"
	"github.com/drover-cli/drover/internal/workspace"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// savedMethod is a question that has become a method.
type savedMethod struct {
	Method string       `json:"method"`
	Folder string       `json:"folder"`
	Next   []model.Step `json:"next"`
}

// saveQuestion returns nil if there is no name to save under. asked is who has had the question, if anyone.
func (a *commandLine) saveQuestion(
	ctx context.Context, question query.Question, name string, asked *query.Profile,
) (*savedMethod, error) {
	if name == "" {
		return nil, nil
	}
	ws, err := workspace.Open(ctx, a.path("."))
	if err != nil {
		return nil, fmt.Errorf("--save needs a workspace, and %w", err)
	}
	settings, err := ws.Config()
	if err != nil {
		return nil, err
	}
	folder, err := question.Save(ws.Root, name)
	if err != nil {
		return nil, err
	}
	saved := &savedMethod{Method: name, Folder: folder}
	git, drover := "git ", "drover "
	if here := model.Quote(ws.Root); a.elsewhere() != "" || a.path(".") != ws.Root {
		git = "git -C " + here + " "
		drover = "drover -C " + here + " "
	}
	if len(settings.Profiles) == 0 {
		saved.Next = append(saved.Next,
			model.Step{Command: drover + "init", Why: "adds a profile, which this repository lacks"})
	}
	analyse := drover + "analyse --method " + name
	why := "commits the results here"
	added := folder
	if asked != nil {
		profile := asked.In(settings)
		if profile == "" {
			profile = unusedProfile(settings, name)
			step, err := addProfile(ws, profile, asked.Settings)
			if err != nil {
				return nil, err
			}
			saved.Next = append(saved.Next, step)
			added += " " + config.FileName
		}
		if profile != settings.DefaultProfile {
			analyse += " --profile " + profile
		}
		why += ", and reuses those of the query's answers that still hold"
	}
	saved.Next = append(saved.Next,
		model.Step{Command: git + "add " + added + " && " + git + "commit -m " + model.Quote("Add the method "+name),
			Why: "a method is a commit"},
		model.Step{Command: analyse + " TARGET...", Why: why})
	return saved, nil
}

// unusedProfile is name, with a number if a profile has it already.
func unusedProfile(settings config.Config, name string) string {
	unused := name
	for n := 2; ; n++ {
		if _, taken := settings.Profiles[unused]; !taken {
			return unused
		}
		unused = fmt.Sprint(name, "-", n)
	}
}

// addProfile is the step that appends a profile to the workspace's settings.
func addProfile(ws workspace.Workspace, name string, settings model.ProfileSettings) (model.Step, error) {
	table, err := query.Profile{Name: name, Settings: settings}.TOML()
	if err != nil {
		return model.Step{}, err
	}
	// The empty line ends a last line that has no line break.
	command := `printf '%s\n' ''`
	for line := range strings.Lines(table) {
		command += " " + model.Quote(strings.TrimSpace(line))
	}
	command += " >>" + model.Quote(filepath.Join(ws.Root, config.FileName))
	return model.Step{Command: command, Why: "adds the profile that answered the query; any other pays again"}, nil
}

func (a *commandLine) printSaved(saved *savedMethod) {
	if saved != nil && !a.json {
		fmt.Fprintf(a.stdout, "Saved the question as %s.\n", saved.Folder)
		tui.WriteSteps(a.stdout, saved.Next)
	}
}
