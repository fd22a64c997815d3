package wakeup

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func listen(t *testing.T, path string) *Listener {
	t.Helper()
	listener, err := Listen(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(listener.Close)
	return listener
}

func TestSignalsNeverBlockAndWakeTheListener(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	listener := listen(t, path)
	for range 100 {
		if !Signal(path) {
			t.Fatal("the listener was not found")
		}
	}
	<-listener.Signals
	listener.Close()
	if Signal(path) || HasListener(path) {
		t.Error("a closed listener was found")
	}
}

func TestADeadListenersPipeIsTakenOver(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	if Signal(path) || HasListener(path) {
		t.Error("a pipe without a reader has a listener")
	}
	listen(t, path)
	if !HasListener(path) {
		t.Error("the new listener was not found")
	}
}

func TestSignalAllWakesEveryPipeAndWritesToNoFile(t *testing.T) {
	dir := t.TempDir()
	record := filepath.Join(dir, "record")
	if err := os.WriteFile(record, []byte("kept"), 0o600); err != nil {
		t.Fatal(err)
	}
	first := listen(t, filepath.Join(dir, "a"))
	second := listen(t, filepath.Join(dir, "b"))
	SignalAll(dir)
	<-first.Signals
	<-second.Signals
	if text, _ := os.ReadFile(record); string(text) != "kept" {
		t.Errorf("the file now holds %q", text)
	}
}
