package workflows

import (
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
)

// A fleet spends under one set of caps at a time. Those of work that is at rest are put by
// while other work goes on, and come back with the command that takes that work up.

const othersCapsStay = "other work is under way, and its caps bind this too where they are tighter; " +
	"a resume that names no target can replace them"

// Backlog is what is unfinished of the targets that one invocation was the last to call.
type Backlog struct {
	Invocation int64 `json:"Invocation"`
	// Taken is the progress of those that the new command takes up, if any.
	Taken ledger.Progress `json:"Taken,omitempty"`
	// Left says that it leaves some out, and Running that a host is at work on one of those.
	Left    bool `json:"Left,omitempty"`
	Running bool `json:"Running,omitempty"`
}

// lastCaller is the invocation whose caps bind the record's run.
func (r Record) lastCaller() int64 { return max(r.Invocation, r.Placed, r.Uncalled) }

// Backlogs sums up the unfinished records for a command that takes up some of them.
func Backlogs(records []Record, taken func(Record) bool) []Backlog {
	var backlogs []Backlog
	for _, r := range records {
		progress := ledger.ProgressOf(r.Run)
		if progress == "" {
			continue
		}
		i := slices.IndexFunc(backlogs, func(b Backlog) bool { return b.Invocation == r.lastCaller() })
		if i < 0 {
			i = len(backlogs)
			backlogs = append(backlogs, Backlog{Invocation: r.lastCaller()})
		}
		b := &backlogs[i]
		if taken(r) {
			b.Taken = b.Taken.Or(progress)
		} else {
			b.Left = true
			b.Running = b.Running || r.Status == model.Running
		}
	}
	return backlogs
}

// Caps are those of some invocations' work, and what has been spent under them.
type Caps struct {
	Invocations []int64         `json:"Invocations"`
	Terms       model.Terms     `json:"Terms"`
	Spent       ledger.Spending `json:"Spent"`
	FellShort   []ledger.Kind   `json:"FellShort,omitempty"`
}

func (c Caps) account() ledger.Account {
	account := ledger.Account{Terms: c.Terms, SpentUSD: c.Spent.USD, SpentTokens: c.Spent.Tokens}
	for _, kind := range c.FellShort {
		account.FellShort[kind] = true
	}
	return account
}

func (c Control) inForce() Caps {
	return Caps{Terms: c.Settings.Terms, Spent: c.Spent, FellShort: c.FellShort}
}

// Account is the caps in force, and what has been spent under them.
func (c Control) Account() ledger.Account { return c.inForce().account() }

// CapsOn are the tightest that bind the unfinished among some records, or else those in force.
func (c Control) CapsOn(records ...Record) model.Caps {
	backlogs := Backlogs(records, func(Record) bool { return true })
	if len(backlogs) == 0 {
		return c.Account().Caps()
	}
	all := append(slices.Clone(c.AtRest), c.inForce())
	var tightest ledger.Account
	for _, backlog := range backlogs {
		tightest = tightest.Tighter(all[c.capsOf(backlog)].account())
	}
	return tightest.Caps()
}

// capsOf is the index in AtRest of a backlog's caps, or its length for those in force.
func (c Control) capsOf(backlog Backlog) int {
	for i, caps := range c.AtRest {
		if slices.Contains(caps.Invocations, backlog.Invocation) {
			return i
		}
	}
	return len(c.AtRest)
}

// changeCaps puts in force the tightest of the caps that a command leaves its own work, and that bind
// any other which goes on beside it. joins says that the earlier commands' targets are still being placed.
func (c *Control) changeCaps(b Beginning, joins bool) {
	terms := b.Settings.Terms
	var atRest []Caps
	var notes []string
	// taken has the caps that survive on the command's own work, and beside those of the work that goes on.
	var taken, beside ledger.Account
	for i, caps := range append(slices.Clone(c.AtRest), c.inForce()) {
		own, left := c.backlogUnder(i, b.Backlogs)
		inForce := i == len(c.AtRest)
		// The first release sent no backlogs, and kept the caps only from a command that named none.
		released := len(b.Backlogs) == 0 && !terms.Capped()
		old := caps.account()
		if inForce && (own.Running || joins && (own.Left || released)) {
			beside = old
			if old.Capped() {
				notes = append(notes, othersCapsStay)
			}
			continue
		}
		kept, said := old.Kept(terms, own.Taken)
		taken = taken.Tighter(kept)
		notes = append(notes, said...)
		// What is left of a cap cannot be in two places.
		if len(left) > 0 && !kept.Capped() {
			caps.Invocations = left
			atRest = append(atRest, caps)
		}
	}
	c.AtRest, c.Notes = atRest, slices.Compact(notes)
	next, _ := taken.Under(terms, ledger.UnderWay)
	c.putInForce(next.Tighter(beside), b.Budget)
}

// backlogUnder joins the backlogs whose caps have an index, and lists the invocations that are left some work.
func (c Control) backlogUnder(index int, backlogs []Backlog) (all Backlog, left []int64) {
	for _, backlog := range backlogs {
		if c.capsOf(backlog) != index {
			continue
		}
		all.Taken = all.Taken.Or(backlog.Taken)
		all.Left = all.Left || backlog.Left
		all.Running = all.Running || backlog.Running
		if backlog.Left {
			left = append(left, backlog.Invocation)
		}
	}
	return all, left
}

func (c *Control) putInForce(account ledger.Account, budget app.Budget) {
	// What the runs at work have spent stays theirs, as far as it still counts.
	atWork := c.spentAtWork()
	c.Settings.Terms = account.Terms
	c.Spent = ledger.Spending{USD: account.SpentUSD, Tokens: account.SpentTokens}
	if budget != (app.Budget{}) || c.Spent == (ledger.Spending{}) {
		c.Budget = budget
	}
	c.Budget.SpentUSD = max(c.Spent.USD-atWork.USD, 0)
	c.Budget.SpentTokens = max(c.Spent.Tokens-atWork.Tokens, 0)
	c.FellShort = nil
	for _, kind := range ledger.Totals {
		if account.FellShort[kind] {
			c.FellShort = append(c.FellShort, kind)
		}
	}
}

func (c Control) spentAtWork() ledger.Spending {
	return c.Spent.Minus(ledger.Spending{USD: c.Budget.SpentUSD, Tokens: c.Budget.SpentTokens})
}
