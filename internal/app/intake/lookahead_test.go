package intake

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/workspace/source"
)

// forge answers each question with the next of its answers, and counts them by host.
type forge struct {
	answers chan error
	mu      sync.Mutex
	asked   map[string]int
}

func (f *forge) head(ctx context.Context, t target.Target) (string, error) {
	f.mu.Lock()
	f.asked[t.Host()]++
	f.mu.Unlock()
	if t.Name == "quick" {
		return t.Identity, nil
	}
	select {
	case err := <-f.answers:
		return t.Identity, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (f *forge) want(t *testing.T, host string, questions int) {
	t.Helper()
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.asked[host] != questions {
		t.Fatalf("%s had %d questions, want %d", host, f.asked[host], questions)
	}
}

func repository(host, name string) target.Target {
	return target.Target{Kind: target.Repository, Identity: host + "/" + name, Name: name}
}

// lookingAhead has queued 100 runs at each of the hosts a and b. Only a has answered a claim.
func lookingAhead(t *testing.T) (*Lookahead, *forge) {
	f := &forge{answers: make(chan error), asked: map[string]int{}}
	l := NewLookahead(f.head)
	t.Cleanup(l.Close)
	for i := range 100 {
		for _, host := range []string{"a", "b"} {
			l.Add(t.Context(), fmt.Sprint(host, i), repository(host, fmt.Sprint(i)))
		}
	}
	claimQuick(t, l, "a")
	return l, f
}

func claimQuick(t *testing.T, l *Lookahead, host string) {
	t.Helper()
	if _, err := l.Head(t.Context(), "quick", repository(host, "quick")); err != nil {
		t.Fatal(err)
	}
}

func TestLookaheadBoundsEachHostAndDelaysNoClaim(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, f := lookingAhead(t)
		f.want(t, "a", 1+HeadsPerHost)
		f.want(t, "b", 0)
		f.answers <- nil
		f.want(t, "a", 2+HeadsPerHost)
		claimQuick(t, l, "a")
		f.want(t, "a", 3+HeadsPerHost)
		claimQuick(t, l, "b")
		f.want(t, "b", 1+HeadsPerHost)
	})
}

func TestLookaheadStopsAtARefusedLoginAndTriesNoneTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, f := lookingAhead(t)
		for range HeadsPerHost {
			f.answers <- &source.Unavailable{LoginRefused: true}
		}
		if _, err := l.Head(t.Context(), "a0", repository("a", "0")); !source.IsLoginRefused(err) {
			t.Errorf("the claim got %v", err)
		}
		f.want(t, "a", 1+HeadsPerHost)
	})
}

func TestLookaheadServesOnlyFreshAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, f := lookingAhead(t)
		close(f.answers)
		f.want(t, "a", 101)
		if head, err := l.Head(t.Context(), "a7", repository("a", "7")); head != "a/7" || err != nil {
			t.Errorf("the claim got %q, %v", head, err)
		}
		f.want(t, "a", 101)
		time.Sleep(headMaxAge + time.Second)
		if _, err := l.Head(t.Context(), "a8", repository("a", "8")); err != nil {
			t.Error(err)
		}
		f.want(t, "a", 102)
	})
}

func TestLookaheadLetsAWaitingClaimBeCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, _ := lookingAhead(t)
		ctx, cancel := context.WithCancelCause(t.Context())
		cancel(model.ErrCancelled)
		if _, err := l.Head(ctx, "a0", repository("a", "0")); !errors.Is(err, model.ErrCancelled) {
			t.Errorf("the claim got %v", err)
		}
	})
}
