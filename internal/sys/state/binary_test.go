package state

import (
	"os"
	"path/filepath"
	"testing"
)

func TestIsSelfOnlyForASoundCopyOfThisProgram(t *testing.T) {
	d := Dir(filepath.Join(t.TempDir(), "workspaces", "one"))
	program := filepath.Join(t.TempDir(), "other")
	if err := os.WriteFile(program, []byte("another build"), 0o700); err != nil {
		t.Fatal(err)
	}
	other, err := d.Pin(program)
	if err != nil {
		t.Fatal(err)
	}
	self, err := d.PinSelf()
	if err != nil {
		t.Fatal(err)
	}
	if !d.IsSelf(self) || d.IsSelf(other) {
		t.Errorf("its own copy: %t; another build: %t", d.IsSelf(self), d.IsSelf(other))
	}
	if err := os.Truncate(self.Path, 1); err != nil {
		t.Fatal(err)
	}
	if d.IsSelf(self) {
		t.Error("a damaged copy passed")
	}
}
