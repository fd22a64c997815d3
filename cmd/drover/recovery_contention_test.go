package main

import (
	"database/sql"
	"strings"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func TestRecoveryLosesNoTransitionToAHeldWriteLock(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("a")
	controller := r.analyse(2, "a")
	r.awaitStarts(1)
	database, err := sql.Open("sqlite", "file:"+r.glob("queue.db")[0]+"?_txlock=immediate&_pragma=busy_timeout(60000)")
	r.must(err)
	defer database.Close()
	lock, err := database.BeginTx(t.Context(), nil)
	r.must(err)

	var commands []*drovertest.Process
	for _, folder := range r.folders(rigNames(8)...) {
		commands = append(commands, r.Start("add", folder), r.Start("status"))
	}
	r.release("a")
	r.Await("the run to end", func() bool { return strings.Contains(r.Read("journal"), "end a") })
	time.Sleep(6 * time.Second) // longer than the five for which SQLite's drivers commonly wait
	r.must(lock.Rollback())
	for _, command := range commands {
		command.Finish().Exits(0)
	}
	// The controller may have run out of work before the last add came through.
	if ended := controller.Finish(); ended.Code != 0 {
		ended.Exits(3)
	}
	r.Run("resume").Exits(0)
	r.wantSound(9)
}
