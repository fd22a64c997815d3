package delegation

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"go.uber.org/goleak"
)

const (
	racers       = 16
	racedRecords = 1000
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, overrides it
	if path := os.Getenv("DELEGATION_RACE"); path != "" {
		race(path, ok(strconv.Atoi(os.Args[1])))
		return
	}
	goleak.VerifyTestMain(m)
}

// race tries to complete and to claim every record, and prints its wins. Pairs
// of racers share an order, so that they meet head on as well as at random.
func race(path string, racer int) {
	ctx := context.Background()
	store := ok(Open(ctx, path))
	fmt.Println("ready")
	ok(io.ReadAll(os.Stdin))
	for _, i := range rand.New(rand.NewPCG(uint64(racer/2), 0)).Perm(racedRecords) {
		id := strconv.Itoa(i)
		if ok(store.MarkCompleted(ctx, id, racer, nil)) {
			fmt.Println("completed", id)
		}
		if ok(store.ClaimDelivery(ctx, id)) {
			fmt.Println("claimed", id)
		}
	}
}

func TestRacingProcessesHaveOneWinnerPerRecord(t *testing.T) {
	if testing.Short() {
		t.Skip("it syncs every write of several processes")
	}
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "race.db")
	store := ok(Open(ctx, path))
	defer store.Close()
	tx := ok(store.owned.Begin())
	for i := range racedRecords {
		ok(store.In(tx).Create(ctx, Lineage{ID: strconv.Itoa(i), ChildAgent: "a", ChildTaskID: strconv.Itoa(i)}))
	}
	ok(0, tx.Commit())

	gate, start, err := os.Pipe()
	ok(0, err)
	defer gate.Close()
	var processes []*exec.Cmd
	var outputs []*bufio.Scanner
	for racer := range racers {
		process := exec.CommandContext(ctx, os.Args[0], strconv.Itoa(racer))
		process.Env, process.Stdin, process.Stderr = append(os.Environ(), "DELEGATION_RACE="+path), gate, os.Stderr
		outputs = append(outputs, bufio.NewScanner(ok(process.StdoutPipe())))
		ok(0, process.Start())
		processes = append(processes, process)
	}
	for _, output := range outputs {
		output.Scan()
	}
	ok(0, start.Close())

	winners := map[string][]int{}
	for racer, output := range outputs {
		for output.Scan() {
			winners[output.Text()] = append(winners[output.Text()], racer)
		}
		if err := processes[racer].Wait(); err != nil {
			t.Fatalf("racer %d: %v", racer, err)
		}
	}
	records := ok(store.All(ctx))
	if len(records) != racedRecords {
		t.Fatalf("%d records", len(records))
	}
	for _, record := range records {
		completed, claimed := winners["completed "+record.ID], winners["claimed "+record.ID]
		if len(completed) != 1 || len(claimed) != 1 || record.Status != Delivered ||
			string(record.Result) != strconv.Itoa(completed[0]) {
			t.Fatalf("completed by %v and claimed by %v: %+v", completed, claimed, record)
		}
	}
}
