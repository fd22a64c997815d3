package ledger

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/db"
)

// This file keeps each of a queue's targets under the caps that it was given, whatever other work comes between.

// Binding names the account that has each of a target's caps, or "" if it has none of that kind.
type Binding [kinds]string

func whole(account string) Binding { return Binding{account, account, account} }

// TargetKey stands for a target under a method. A cap follows it from a run to the one that supersedes it.
func TargetKey(method, identity string) string { return method + " " + identity }

// LastCommand is the key that is bound to the caps of the last working command.
const LastCommand = ""

// Work is one target of a command.
type Work struct {
	Key      string
	Progress Progress
	// OnQueueAccount says that its pinned child is too old to know any account but QueueAccount.
	OnQueueAccount bool
}

// WorkOf is the work that is left of a run.
func WorkOf(run model.Run) Work {
	progress := ProgressOf(run)
	return Work{
		Key: TargetKey(run.Plan.Method.Name, run.Target.Identity), Progress: progress,
		OnQueueAccount: progress != "" && !run.Plan.OwnCaps,
	}
}

// Command is what Bind needs to know of a working command.
type Command struct {
	// Terms has the caps that it names.
	Terms model.Terms
	Work  []Work
	// OneBatch says that the targets were given together, so a cap on those under way binds all.
	OneBatch bool
	// Check may refuse the caps that would bind any of the work, before anything is changed.
	Check func(model.Terms) error
}

// rebinding is what a command does to the caps of one kind.
type rebinding struct {
	// account is the one that targets get, and cap is what it has or, if isNew, is to have.
	account string
	cap     Cap
	isNew   bool
	targets []string
	// binds is the largest amount that binds any of the work.
	binds float64
	notes []string
}

// Bind puts a command's targets under the caps that it names, or leaves them under their own.
// It comes before the targets are recorded, so that no kill leaves one without. It returns notes for the operator.
func (l *Ledger) Bind(ctx context.Context, command Command) ([]string, error) {
	bound, err := l.Bindings(ctx, command.Work)
	if err != nil {
		return nil, err
	}
	accounts, err := l.accounts(ctx, bound)
	if err != nil {
		return nil, err
	}
	var changes [kinds]rebinding
	var binding Account
	var notes []string
	for kind := range kinds {
		changes[kind] = rebind(kind, command, bound, accounts)
		binding.setCap(Cap{Kind: kind, Amount: changes[kind].binds})
		notes = append(notes, changes[kind].notes...)
	}
	if command.Check != nil && binding.Capped() {
		if err := command.Check(binding.Terms); err != nil {
			return nil, err
		}
	}
	if err := l.openAccounts(ctx, changes); err != nil {
		return nil, err
	}
	if !binding.Capped() && !l.caps.exists() {
		return notes, nil
	}
	return notes, l.storeBindings(ctx, changes)
}

func rebind(kind Kind, command Command, bound []Binding, accounts map[string]Account) rebinding {
	named := Account{Terms: command.Terms}.Cap(kind)
	// An amount that is typed is for all of the work together.
	forAll := named.Amount != 0 && !named.ByDefault
	var r rebinding
	var replaced string
	for i, work := range command.Work {
		old := accounts[bound[i][kind]].Cap(kind)
		survives := old.survives(named, work.Progress)
		if survives {
			r.binds = max(r.binds, old.Amount)
			r.note(old.keptNote(named))
		} else if note := old.replacedNote(named, work.Progress); note != "" {
			replaced = note
		}
		if survives && work.Progress == UnderWay && (r.account == "" || old.Left() < r.cap.Left()) {
			r.account, r.cap = bound[i][kind], old
		}
		if forAll || !survives && command.OneBatch {
			r.targets = append(r.targets, work.Key)
		}
	}
	onQueue := slices.ContainsFunc(command.Work, func(w Work) bool { return w.OnQueueAccount })
	if r.account != "" || named.Amount == 0 {
		return r
	}
	r.cap, r.isNew = named, true
	r.binds = max(r.binds, named.Amount)
	r.note(replaced)
	switch {
	case onQueue:
		r.account = QueueAccount
	case named.Amount > 0:
		r.account = "cap " + rand.Text()
	}
	return r
}

func (r *rebinding) note(text string) {
	if text != "" && !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}

// openAccounts gives each new cap its account.
func (l *Ledger) openAccounts(ctx context.Context, changes [kinds]rebinding) error {
	for _, r := range changes {
		if !r.isNew || r.account == "" {
			continue
		}
		if err := l.change(ctx, r.account, func(a *Account) { a.setCap(r.cap) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) storeBindings(ctx context.Context, changes [kinds]rebinding) error {
	return l.caps.write(ctx, "bind caps", func(ctx context.Context, tx *sql.Tx) error {
		for kind, r := range changes {
			targets, _ := json.Marshal(append(r.targets, LastCommand)) // strings always encode
			statement := `INSERT OR REPLACE INTO bindings SELECT value, ?2, ?3 FROM json_each(?1)`
			if r.account == "" {
				statement = `DELETE FROM bindings
					WHERE target IN (SELECT value FROM json_each(?1)) AND kind = ?2 AND account <> ?3`
			}
			if err := exec(ctx, tx, "bind targets to a cap", statement, string(targets), kind, r.account); err != nil {
				return err
			}
			if !r.isNew || r.account == "" {
				continue
			}
			err := exec(ctx, tx, "record a cap", `INSERT OR REPLACE INTO grants VALUES (?, ?, ?, 0)`,
				r.account, kind, r.cap.ByDefault)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Bindings returns the binding of each piece of work.
func (l *Ledger) Bindings(ctx context.Context, work []Work) ([]Binding, error) {
	bound := make([]Binding, len(work))
	err := l.caps.read(ctx, func(database *sql.DB) error {
		keys := make([]string, len(work))
		for i, w := range work {
			keys[i] = w.Key
		}
		list, _ := json.Marshal(keys) // strings always encode
		return db.Each(ctx, database, func(row db.Row) error {
			var i, kind int
			var account string
			if err := row.Scan(&i, &kind, &account); err != nil {
				return err
			}
			if kind < int(kinds) {
				bound[i][kind] = account
			}
			return nil
		}, `SELECT key, kind, account FROM json_each(?) CROSS JOIN bindings ON target = value`, string(list))
	})
	if err != nil {
		return nil, fmt.Errorf("read which caps bind the work: %w", err)
	}
	for i, w := range work {
		if w.OnQueueAccount {
			bound[i] = whole(QueueAccount)
		}
	}
	return bound, nil
}

// Binding is Bindings for one piece of work.
func (l *Ledger) Binding(ctx context.Context, work Work) (Binding, error) {
	bound, err := l.Bindings(ctx, []Work{work})
	if err != nil {
		return Binding{}, err
	}
	return bound[0], nil
}

// resolve is the binding of the launches that name an account.
func (l *Ledger) resolve(ctx context.Context, account string) (Binding, error) {
	if l.target == "" {
		return whole(account), nil
	}
	return l.Binding(ctx, Work{Key: l.target})
}

// Tightest has, of each kind, the cap with the least left among those of the bindings.
func (l *Ledger) Tightest(ctx context.Context, bound ...Binding) (tightest Account, _ error) {
	accounts, err := l.accounts(ctx, bound)
	for _, binding := range bound {
		for kind := range kinds {
			tightest.tighten(accounts[binding[kind]].Cap(kind))
		}
	}
	return tightest, err
}

// accounts reads those that the bindings name, with what caps.db adds to them.
func (l *Ledger) accounts(ctx context.Context, bound []Binding) (map[string]Account, error) {
	accounts := map[string]Account{"": {}}
	for _, binding := range bound {
		for _, name := range binding {
			if _, known := accounts[name]; known {
				continue
			}
			account, err := l.Account(ctx, name)
			if err != nil {
				return nil, err
			}
			if err := l.addGrants(ctx, name, &account); err != nil {
				return nil, err
			}
			accounts[name] = account
		}
	}
	return accounts, nil
}

func (l *Ledger) addGrants(ctx context.Context, name string, account *Account) error {
	return l.caps.read(ctx, func(database *sql.DB) error {
		return db.Each(ctx, database, func(row db.Row) error {
			var kind Kind
			var byDefault, fellShort bool
			if err := row.Scan(&kind, &byDefault, &fellShort); err != nil {
				return fmt.Errorf("read the caps of account %s: %w", name, err)
			}
			c := account.Cap(kind)
			c.ByDefault, c.FellShort = byDefault, fellShort
			account.setCap(c)
			return nil
		}, `SELECT kind, by_default, fell_short FROM grants WHERE account = ? AND kind < ?`, name, kinds)
	})
}

// FallShort records that a binding's cap could not finish another run, so it counts as reached.
func (l *Ledger) FallShort(ctx context.Context, binding Binding, kind Kind) error {
	return l.caps.write(ctx, "fall short", func(ctx context.Context, tx *sql.Tx) error {
		return exec(ctx, tx, "record that a cap is reached",
			`INSERT INTO grants VALUES (?, ?, 0, 1) ON CONFLICT DO UPDATE SET fell_short = 1`, binding[kind], kind)
	})
}
