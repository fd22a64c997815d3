package intake

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/workspace/source"
)

const (
	// HeadsPerHost is the number of questions in flight to a host at which a Lookahead starts no more.
	HeadsPerHost = 24
	// headMaxAge bounds how old an answer may be when a claim uses it.
	headMaxAge = time.Minute
)

// HeadFunc asks a source for its head, as source.Head does.
type HeadFunc func(context.Context, target.Target) (string, error)

// Lookahead asks sources for their heads before their runs are claimed, so that current targets
// do not wait out the network a few slots at a time. Claims keep their order and never wait for
// another run's question. A host is asked ahead only while its last answer was good, so a dead
// login is not tried much more often than the claims alone would try it.
type Lookahead struct {
	ask HeadFunc

	mu    sync.Mutex
	hosts map[string]*hostQuestions
	// byRun has the questions that no claim has taken yet.
	byRun   map[string]*question
	stopped bool
	asking  sync.WaitGroup
}

type hostQuestions struct {
	answers  bool
	inFlight int
	waiting  []*question
}

type question struct {
	target target.Target
	ctx    context.Context //nolint:containedctx // the question starts after Add has returned
	cancel context.CancelFunc
	// started is zero while it waits.
	started time.Time
	done    chan struct{}
	head    string
	err     error
}

// NewLookahead returns one that asks with ask.
func NewLookahead(ask HeadFunc) *Lookahead {
	return &Lookahead{ask: ask, hosts: map[string]*hostQuestions{}, byRun: map[string]*question{}}
}

// Add queues the question of a run that is soon to be claimed, unless it has one that is fresh.
func (l *Lookahead) Add(ctx context.Context, run string, t target.Target) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if old := l.byRun[run]; l.stopped || old != nil && !old.outdated() {
		return
	}
	l.forget(run)
	q := &question{target: t, done: make(chan struct{})}
	q.ctx, q.cancel = context.WithCancel(ctx)
	l.byRun[run] = q
	host := l.host(t)
	host.waiting = append(host.waiting, q)
	l.startWaiting(host)
}

func (q *question) outdated() bool { return !q.started.IsZero() && time.Since(q.started) > headMaxAge }

// Head answers a claimed run: from its question if that is under way or fresh, or else by asking at once.
func (l *Lookahead) Head(ctx context.Context, run string, t target.Target) (string, error) {
	if q := l.started(run); q != nil {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-q.done:
		}
		// Any other failure may have come of asking so many at once.
		if q.err == nil || source.IsLoginRefused(q.err) {
			return q.head, q.err
		}
	}
	l.mu.Lock()
	l.host(t).inFlight++
	l.mu.Unlock()
	head, err := l.ask(ctx, t)
	l.ended(ctx, t, err)
	return head, err
}

// started returns a run's question if it can still serve, and drops one that cannot.
func (l *Lookahead) started(run string) *question {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.byRun[run]
	if q == nil || q.started.IsZero() || q.outdated() {
		l.forget(run)
		return nil
	}
	return q
}

// Forget ends the question of a run whose claim has no more use for it.
func (l *Lookahead) Forget(run string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.forget(run)
}

func (l *Lookahead) forget(run string) {
	q := l.byRun[run]
	if q == nil {
		return
	}
	q.cancel()
	delete(l.byRun, run)
	host := l.host(q.target)
	host.waiting = slices.DeleteFunc(host.waiting, func(other *question) bool { return other == q })
}

// Pause starts no more questions ahead.
func (l *Lookahead) Pause() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true
}

// Close ends the questions that were asked ahead, and waits for them.
func (l *Lookahead) Close() {
	l.mu.Lock()
	l.stopped = true
	for run := range l.byRun {
		l.forget(run)
	}
	l.mu.Unlock()
	l.asking.Wait()
}

func (l *Lookahead) host(t target.Target) *hostQuestions {
	if l.hosts[t.Host()] == nil {
		l.hosts[t.Host()] = &hostQuestions{}
	}
	return l.hosts[t.Host()]
}

func (l *Lookahead) startWaiting(host *hostQuestions) {
	for !l.stopped && host.answers && host.inFlight < HeadsPerHost && len(host.waiting) > 0 {
		q := host.waiting[0]
		host.waiting = host.waiting[1:]
		host.inFlight++
		q.started = time.Now()
		l.asking.Go(func() {
			q.head, q.err = l.ask(q.ctx, q.target)
			l.ended(q.ctx, q.target, q.err)
			close(q.done)
		})
	}
}

func (l *Lookahead) ended(ctx context.Context, t target.Target, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	host := l.host(t)
	host.inFlight--
	// A question that was called off says nothing of its host.
	if ctx.Err() == nil {
		host.answers = err == nil
	}
	l.startWaiting(host)
}
