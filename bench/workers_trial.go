package main

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

// trial is a workspace in which one kind of worker talks to a model that bills it.
type trial struct {
	place
	close func()

	lock  sync.Mutex
	cache promptCache
	// paid has the requests so far, and fault says why one could not be billed.
	paid  []paidRequest
	fault error
	// pause, if set, says which requests wait for release. Each of those is announced on paused.
	pause   func(agenttest.Request) bool
	paused  chan struct{}
	release chan struct{}
}

type paidRequest struct {
	at time.Time
	// step counts the tool calls before it.
	step   int
	tokens inputTokens
	// standing is the size of its tools and instructions, in bytes.
	standing int
}

// newTrial has the method `review`, and `ask`, which is one prompt.
func (r *rig) newTrial(cli agenttest.CLI, script agenttest.Script) *trial {
	t := &trial{
		place: place{new(*r), must(os.MkdirTemp(r.dir, "trial-"))}, cache: promptCache{},
		paused: make(chan struct{}, r.crowd), release: make(chan struct{}),
	}
	mock, stop := agenttest.Serve(func(request agenttest.Request) agenttest.Reply {
		tokens, pauses := t.bill(request)
		if pauses {
			t.paused <- struct{}{}
			<-t.release
		}
		time.Sleep(r.latency)
		return script(request).Billed(tokens.plain, tokens.written, tokens.read)
	}, func(err error) { fmt.Fprintln(os.Stderr, "bench:", err) })
	t.close = func() {
		t.resume()
		stop()
	}
	home := t.root + ".home"
	write(home+"/.gitconfig", string(must(os.ReadFile(r.path("home", ".gitconfig")))))
	user := must(agenttest.KeyUser(home, cli, mock))
	check(user.InstallRipgrep())
	t.env = user.Env
	t.git("init", "--quiet")
	t.run("init")
	t.write("drover.toml", "default_method = \"ask\"\ndefault_profile = \"agent\"\n"+user.ProfileTOML("agent"))
	t.write("methods/ask/prompt.md", "Say which values the items have.\n")
	t.commit()
	return t
}

func (t *trial) bill(request agenttest.Request) (tokens inputTokens, pauses bool) {
	paid := paidRequest{at: time.Now(), step: len(results(request))}
	parts, err := prefixes(request.Body)
	t.lock.Lock()
	defer t.lock.Unlock()
	if err != nil {
		t.fault = err
		return inputTokens{}, false
	}
	for _, part := range parts {
		if !part.standing {
			break
		}
		paid.standing = part.bytes
	}
	now := time.Now()
	paid.tokens = t.cache.charge(parts, now, now.Add(t.latency))
	t.paid = append(t.paid, paid)
	return paid.tokens, t.pause != nil && t.pause(request)
}

// pauseAt keeps every worker waiting that has made so many calls, until resume. A trial pauses once.
func (t *trial) pauseAt(step int) {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.pause = func(request agenttest.Request) bool { return len(results(request)) == step }
}

// awaitPaused returns when so many workers of the controller wait.
func (t *trial) awaitPaused(controller *process, workers int) {
	controller.until(func() bool { return len(t.paused) >= workers })
}

func (t *trial) resume() {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.pause != nil {
		t.pause = nil
		close(t.release)
	}
}

func (t *trial) requests() []paidRequest {
	t.lock.Lock()
	defer t.lock.Unlock()
	check(t.fault)
	return slices.Clone(t.paid)
}

func (t *trial) tokens() (sum inputTokens) {
	for _, request := range t.requests() {
		sum = sum.plus(request.tokens)
	}
	return sum
}

// longSource has a file of 6 kB for each read of the long investigation.
func (r *rig) longSource() string {
	source := place{r, r.path("long-source")}
	if _, err := os.Stat(source.root); err != nil {
		random := seeded()
		for i := range max(3*r.longRounds, sourceFiles) {
			source.write(fmt.Sprintf("file%02d.txt", i), prose(random, 6000))
		}
		source.git("init", "--quiet")
		source.commit()
	}
	return "file://" + source.root
}
