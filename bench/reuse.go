package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// noRelease, given as the released program, leaves the comparison out.
const noRelease = "none"

// contenders are copies of the rig: one for today's drover, and then one for the last release's.
func (r *rig) contenders() []*rig {
	today, release := *r, *r
	switch r.released {
	case noRelease:
		return []*rig{&today}
	case "":
		r.released = must(drovertest.BuildRelease(r.path("release"), "drover", drovertest.LastRelease))
	}
	release.drover = must(filepath.Abs(r.released))
	return []*rig{&today, &release}
}

// bill is what reached the model.
type bill struct{ launches, requests int }

func (b bill) plus(other bill) bill {
	return bill{b.launches + other.launches, b.requests + other.requests}
}

func (b bill) tokens() int {
	return b.requests * (agenttest.InputTokens + agenttest.CacheReadTokens + agenttest.OutputTokens)
}

// survey is a workspace from `drover init`, whose profile is Claude Code talking to a scripted model.
type survey struct {
	place
	close              func()
	launches, requests atomic.Int64
}

func (r *rig) newSurvey(method string, script agenttest.Script) *survey {
	s := &survey{place: place{r, must(os.MkdirTemp(r.dir, "survey-"))}}
	counted := func(request agenttest.Request) agenttest.Reply {
		s.requests.Add(1)
		// A launch brings one prompt, and each later request of it a tool's result.
		if len(request.Results()) == 0 {
			s.launches.Add(1)
		}
		return script(request)
	}
	mock, stop := agenttest.Serve(counted, func(err error) { fmt.Fprintln(os.Stderr, "bench:", err) })
	s.close = stop
	user := must(agenttest.KeyUser(r.path("home"), agenttest.Claude, mock))
	s.env = user.Env
	s.git("init", "--quiet")
	s.run("init")
	defaults := fmt.Sprintf("default_method = %q\ndefault_profile = \"agent\"\n", method)
	s.write("drover.toml", defaults+user.ProfileTOML("agent"))
	s.commit()
	return s
}

// analyse brings every target's result up to date, and returns what that took.
func (s *survey) analyse(targets ...string) bill {
	s.run(append([]string{"analyse", "--clean"}, targets...)...)
	return bill{int(s.launches.Swap(0)), int(s.requests.Swap(0))}
}

var sourceNamed = regexp.MustCompile(`The source to study is in (.*)\. It is read-only`)

// sourceOf is the folder that the first prompt names. Under the release, relative paths do not find the source.
func sourceOf(request agenttest.Request) string {
	return sourceNamed.FindStringSubmatch(request.Prompts()[0])[1]
}

// grep searches the whole source.
func grep(request agenttest.Request, pattern, mode string) agenttest.Reply {
	arguments := map[string]string{"pattern": pattern, "path": sourceOf(request), "output_mode": mode}
	return agenttest.Tool("Grep", string(must(json.Marshal(arguments))))
}

// extend commits more text at the end of a file.
func (p place) extend(name, text string) {
	p.write(name, string(must(os.ReadFile(filepath.Join(p.root, name))))+text)
	p.commit()
}

// beside words a count of today's drover and, if it took part, of the release.
func beside(bills []bill, figure func(bill) int) string {
	text := count(figure(bills[0]))
	if len(bills) > 1 {
		text += fmt.Sprintf("; %s: %s", drovertest.LastRelease, count(figure(bills[1])))
	}
	return text
}

func launchesOf(b bill) int { return b.launches }

// saving prints the contenders' totals, with the factor by which today's launches must be fewer.
func (r *rig) saving(measure string, bills []bill, factor float64) {
	figure := beside(bills, launchesOf)
	var g goal
	if len(bills) > 1 {
		ratio := float64(bills[1].launches) / float64(bills[0].launches)
		figure += ": " + times(ratio) + " fewer"
		g = atLeast(ratio, factor, "x fewer")
	}
	r.row("launches, "+measure, figure, g)
	r.note("tokens, which are the script's and no model's", beside(bills, bill.tokens))
}
