package ledger

import (
	"fmt"
	"strconv"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

// This file decides what a command does to the caps that its work has already.
// The queue, sessions and the fleet all go by it.

// Tolerance makes up for sums of cents, which fall slightly short in floating point.
const Tolerance = 1e-9

// Kind is what a cap counts. The numbers are stored.
type Kind int

// The kinds of cap.
const (
	Cost Kind = iota
	Tokens
	CostPerTarget
	kinds
)

// Totals are the kinds whose cap is shared by all of the work.
var Totals = []Kind{Cost, Tokens}

func (k Kind) flag() string {
	return [kinds]string{"--max-cost", "--max-tokens", "--max-cost-per-target"}[k]
}

// Word spells an amount of this kind.
func (k Kind) Word(amount float64) string {
	if k == Tokens {
		return strconv.FormatFloat(amount, 'f', 0, 64) + " tokens"
	}
	return usage.Dollars(amount)
}

// Of is how much of this kind was used, estimates included, and whether that is all.
func (k Kind) Of(used usage.Usage) (amount float64, whole bool) {
	unknown := used.CostUnknown
	if k == Tokens {
		unknown = used.TokensUnknown
	}
	return SpendingOf(used).Of(k), !unknown
}

// Cap is one bound, and what has been spent under it. An Amount of zero is no bound.
type Cap struct {
	Kind          Kind
	Amount, Spent float64
	// ByDefault says that the amount came from drover.toml.
	ByDefault bool
	// FellShort says that work has stopped because what is left could not finish a run.
	FellShort bool
}

// Left is what may still be spent.
func (c Cap) Left() float64 { return max(c.Amount-c.Spent, 0) }

// Reached reports whether the cap has stopped its work, or would.
func (c Cap) Reached() bool { return c.exhausted() || c.Amount > 0 && c.FellShort }

func (c Cap) exhausted() bool { return c.Amount > 0 && c.Left() <= Tolerance }

func (c Cap) String() string {
	switch c.Kind {
	case Tokens:
		return "the cap of " + c.Kind.Word(c.Amount)
	case CostPerTarget:
		return "the cap of " + c.Kind.Word(c.Amount) + " for each target"
	default:
		return "the cost cap of " + c.Kind.Word(c.Amount)
	}
}

// Progress is how far the work that a cap was given for has come. The names are stored.
type Progress string

// The stages. The empty one is work that is finished, or new.
const (
	// Stopped work goes on only if the operator says retry, or raises the cap for each target.
	Stopped Progress = "stopped"
	// UnderWay work is running, waiting or interrupted.
	UnderWay Progress = "under way"
)

// ProgressOf is the progress of a run.
func ProgressOf(run model.Run) Progress {
	switch {
	case run.Status == model.Stopped, run.Status == model.Failed, run.Code == model.TargetBudget:
		return Stopped
	case run.Status == model.Pending, run.Status == model.Running, run.Status == model.Attention:
		return UnderWay
	}
	return ""
}

// Or is the progress of two pieces of work together.
func (p Progress) Or(other Progress) Progress {
	if p == UnderWay || other == "" {
		return p
	}
	return other
}

// survives reports whether the cap goes on, with what is left of it, under a command that names
// another. That one's amount is zero if the command names none, and model.NoCap if it lifts it.
func (c Cap) survives(named Cap, progress Progress) bool {
	switch {
	case c.Amount <= 0 || progress == "":
		return false
	case named.Amount == 0, named.ByDefault && !c.ByDefault:
		return true
	}
	return named.Amount == c.Amount && progress == UnderWay && !c.Reached()
}

// keptNote tells the operator that the cap has survived a command.
func (c Cap) keptNote(named Cap) string {
	left := fmt.Sprintf(", with %s left", c.Kind.Word(c.Left()))
	switch {
	case c.Kind == CostPerTarget && named.Amount == c.Amount:
		return ""
	case c.Kind == CostPerTarget:
		left = ""
	case named.Amount == c.Amount && !c.Reached():
		return fmt.Sprintf("%s goes on%s", c, left)
	}
	return fmt.Sprintf("%s from an earlier command still binds this work%s; give %s a new amount, or none",
		c, left, c.Kind.flag())
}

// replacedNote tells the operator if a command that repeats the cap may spend that much again.
func (c Cap) replacedNote(named Cap, progress Progress) string {
	switch {
	case c.Kind == CostPerTarget || c.Amount <= 0 || named.Amount != c.Amount || progress == "":
		return ""
	case c.Reached():
		return fmt.Sprintf("%s was reached, and is granted anew", c)
	}
	return fmt.Sprintf("%s is granted anew, since its work had ended", c)
}

// Kept has those of the account's caps that survive a command with these terms. The notes are for the operator.
func (a Account) Kept(terms model.Terms, progress Progress) (kept Account, notes []string) {
	for kind := range kinds {
		old := a.Cap(kind)
		named := Account{Terms: terms}.Cap(kind)
		note := old.replacedNote(named, progress)
		if old.survives(named, progress) {
			kept.setCap(old)
			note = old.keptNote(named)
		}
		if note != "" {
			notes = append(notes, note)
		}
	}
	return kept, notes
}

// Under is the account as a command leaves it: the caps that are kept, and else those that it names.
func (a Account) Under(terms model.Terms, progress Progress) (Account, []string) {
	next, notes := a.Kept(terms, progress)
	next.WaitUntil = terms.WaitUntil
	for kind := range kinds {
		if next.Cap(kind).Amount == 0 {
			next.setCap(Account{Terms: terms}.Cap(kind))
		}
	}
	return next, notes
}

// Tighter has, of each kind, the cap with less left.
func (a Account) Tighter(other Account) Account {
	for kind := range kinds {
		a.tighten(other.Cap(kind))
	}
	return a
}

func (a *Account) tighten(c Cap) {
	if own := a.Cap(c.Kind); c.Amount > 0 && (own.Amount == 0 || c.Left() < own.Left()) {
		a.setCap(c)
	}
}

// Cap is the account's cap of one kind.
func (a Account) Cap(kind Kind) Cap {
	c := Cap{Kind: kind, FellShort: a.FellShort[kind]}
	switch kind {
	case Tokens:
		c.Amount, c.Spent = float64(a.MaxTokens), float64(a.SpentTokens)
	case CostPerTarget:
		c.Amount = a.MaxCostPerRun
	default:
		c.Amount, c.Spent, c.ByDefault = a.MaxCost, a.SpentUSD, a.CostByDefault
	}
	return c
}

func (a *Account) setCap(c Cap) {
	amount := max(c.Amount, 0)
	a.FellShort[c.Kind] = c.FellShort
	switch c.Kind {
	case Tokens:
		a.MaxTokens, a.SpentTokens = int64(min(amount, 1e18)), int64(c.Spent)
	case CostPerTarget:
		a.MaxCostPerRun = amount
	default:
		a.MaxCost, a.SpentUSD, a.CostByDefault = amount, c.Spent, c.ByDefault
	}
}

// Caps is the account as it is shown.
func (a Account) Caps() model.Caps {
	caps := model.Caps{MaxCost: a.MaxCost, MaxCostPerTarget: a.MaxCostPerRun, MaxTokens: a.MaxTokens}
	if a.MaxCost > 0 {
		caps.SpentUSD = a.SpentUSD
	}
	if a.MaxTokens > 0 {
		caps.SpentTokens = a.SpentTokens
	}
	caps.Reached = a.Cap(Cost).Reached() || a.Cap(Tokens).Reached()
	return caps
}

// SpendingOf is what caps count of a usage.
func SpendingOf(used usage.Usage) Spending {
	return Spending{USD: used.KnownUSD + used.EstimatedUSD, Tokens: used.KnownTokens() + used.EstimatedTokens}
}

// Of is the amount of one kind.
func (s Spending) Of(kind Kind) float64 {
	if kind == Tokens {
		return float64(s.Tokens)
	}
	return s.USD
}
