package delegation_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite"

	"github.com/drover-cli/drover/delegation"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "delegation"))
	defer func() { _ = os.RemoveAll(dir) }()
	store := must(delegation.Open(ctx, filepath.Join(dir, "delegations.db")))
	defer store.Close()

	// Record the delegation, and only then start the child.
	record := must(store.Create(ctx, delegation.Lineage{
		ParentSessionID: "s1", ParentTaskID: "s1.1", ParentAgent: "lead",
		ChildSessionID: "s2", ChildTaskID: "s2.1", ChildAgent: "researcher", Depth: 1,
	}))
	fmt.Println("claimed early:", must(store.ClaimDelivery(ctx, record.ID)))

	// Whoever sees the child's task end completes the record.
	record = must(store.FindByChildTask(ctx, "s2.1"))
	must(store.MarkCompleted(ctx, record.ID, map[string]int{"sources": 3}, nil))

	fmt.Println("claimed:", must(store.ClaimDelivery(ctx, record.ID)))
	fmt.Println("claimed again:", must(store.ClaimDelivery(ctx, record.ID)))
	fmt.Println(string(must(store.Find(ctx, record.ID)).Result))
	// Output:
	// claimed early: false
	// claimed: true
	// claimed again: false
	// {"sources":3}
}

// The claim and the parent's next turn commit together or not at all, so no
// crash can lose a result or deliver it twice.
func ExampleStore_In() {
	ctx := context.Background()
	database := must(sql.Open("sqlite", ":memory:"))
	defer database.Close()
	database.SetMaxOpenConns(1) // each connection to ":memory:" is a database of its own
	must(database.Exec(`CREATE TABLE inbox (session TEXT, message TEXT)`))
	store := must(delegation.New(ctx, database))

	lineage := delegation.Lineage{ParentSessionID: "s1", ChildAgent: "researcher", ChildTaskID: "s2.1", Depth: 1}
	record := must(store.Create(ctx, lineage))
	must(store.MarkCompleted(ctx, record.ID, "three sources agree", nil))

	deliver := func(end func(*sql.Tx) error) {
		tx := must(database.Begin())
		if must(store.In(tx).ClaimDelivery(ctx, record.ID)) {
			claimed := must(store.In(tx).Find(ctx, record.ID))
			must(tx.Exec(`INSERT INTO inbox VALUES (?, ?)`, claimed.ParentSessionID, string(claimed.Result)))
		}
		var messages int
		if err := errors.Join(end(tx), database.QueryRow(`SELECT count(*) FROM inbox`).Scan(&messages)); err != nil {
			panic(err)
		}
		fmt.Println(must(store.Find(ctx, record.ID)).Status, messages)
	}
	deliver((*sql.Tx).Rollback) // as a crash would
	deliver((*sql.Tx).Commit)
	deliver((*sql.Tx).Commit)
	// Output:
	// completed 0
	// delivered 1
	// delivered 1
}

// After a restart, the undelivered records say what is left to do.
func ExampleStore_Undelivered() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "delegation"))
	defer func() { _ = os.RemoveAll(dir) }()
	store := must(delegation.Open(ctx, filepath.Join(dir, "delegations.db")))
	defer store.Close()
	must(store.Create(ctx, delegation.Lineage{ID: "a", ChildAgent: "researcher", ChildTaskID: "t1", Depth: 1}))
	must(store.Create(ctx, delegation.Lineage{ID: "b", ChildAgent: "researcher", ChildTaskID: "t2", Depth: 1}))
	must(store.MarkCompleted(ctx, "b", nil, errors.New("the site is down")))

	for _, record := range must(store.Undelivered(ctx)) {
		if record.Status == delegation.Dispatched {
			fmt.Println("look after task", record.ChildTaskID)
		} else if must(store.ClaimDelivery(ctx, record.ID)) {
			fmt.Println("report that", record.Error)
		}
	}
	// Output:
	// look after task t1
	// report that the site is down
}
