package worker

import (
	"crypto/sha256"
	"fmt"

	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
)

// The bounds of a turn, in replies.
const (
	// warnAfter and maxRepeats count those in a row that only repeat earlier calls, with the same results.
	warnAfter  = 3
	maxRepeats = 8
	// maxFailures counts those in a row whose calls all fail.
	maxFailures = 25
	// maxCutOff counts those that were too long to keep.
	maxCutOff  = 3
	maxReplies = 1000
)

const repeatWarning = "\n[You are repeating calls, with the same results. Do something else, or finish.]"

// progress tells when a turn goes nowhere.
type progress struct {
	seen                               map[[sha256.Size]byte]bool
	replies, repeats, failures, cutOff int
}

// note takes in one reply's calls and their results. A reply with none was cut off.
func (p *progress) note(calls []chat.Call, results []chat.Result) {
	if p.seen == nil {
		p.seen = map[[sha256.Size]byte]bool{}
	}
	p.replies++
	if len(results) == 0 {
		p.cutOff++
		p.repeats = 0
		return
	}
	p.repeats++
	p.failures++
	for i, result := range results {
		digest := sha256.Sum256([]byte(calls[i].Name + "\x00" + calls[i].Arguments + "\x00" + result.Text))
		if !p.seen[digest] {
			p.seen[digest] = true
			p.repeats = 0
		}
		if !result.Failed {
			p.failures = 0
		}
	}
}

func (p *progress) needsWarning() bool { return p.repeats >= warnAfter }

// stuck says why the model is not to be asked again, or is empty.
func (p *progress) stuck() string {
	switch {
	case p.repeats >= maxRepeats:
		return fmt.Sprintf("the model made no progress: %d replies in a row only repeated earlier calls", p.repeats)
	case p.failures >= maxFailures:
		return fmt.Sprintf("the model made no progress: every call failed in %d replies in a row", p.failures)
	case p.cutOff >= maxCutOff:
		return fmt.Sprintf("%d replies were cut off at their length limit; raise the profile's max_output_tokens, "+
			"or a local server's context size", p.cutOff)
	case p.replies >= maxReplies:
		return fmt.Sprintf("the model did not finish in %d replies", p.replies)
	}
	return ""
}
