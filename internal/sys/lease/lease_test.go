package lease

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestALeaseSurvivesIntoAChildAndEndsWithIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lease")
	held, err := Try(path)
	if err != nil {
		t.Fatal(err)
	}
	child := exec.Command("sleep", "1000")
	child.ExtraFiles = []*os.File{held.File()}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	held.Leave()
	if _, err := Try(path); !errors.Is(err, ErrHeld) || !Held(path) {
		t.Errorf("while the child lives, Try gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Wait(ctx, path); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled Wait gives %v", err)
	}
	_ = child.Process.Kill()
	if err := AwaitFree(t.Context(), path); err != nil {
		t.Error(err)
	}
	_ = child.Wait()
}

func TestProbesNeverTurnAHolderAway(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lease")
	var probing sync.WaitGroup
	var done atomic.Bool
	probing.Go(func() {
		for !done.Load() {
			Held(path)
		}
	})
	defer probing.Wait()
	defer done.Store(true)
	for range 2000 {
		held, err := Try(path)
		if err != nil {
			t.Fatal(err)
		}
		held.Release()
	}
}
