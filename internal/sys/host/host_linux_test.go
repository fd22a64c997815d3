package host

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
)

func TestAChildIsFoundByParentVariableAndFolder(t *testing.T) {
	child := exec.Command("cat")
	child.Dir = t.TempDir()
	child.Env = []string{"DROVER_HOST_TEST=" + child.Dir}
	input, _ := child.StdinPipe()
	output, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = input.Close()
		_ = child.Wait()
	}()
	// Its echo shows that the program has started.
	fmt.Fprintln(input)
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	pid := child.Process.Pid
	if got := Descendants(pid); !slices.Equal(got, []int{pid}) {
		t.Errorf("the descendants are %v, want %d", got, pid)
	}
	if got := Marked("DROVER_HOST_TEST")[child.Dir]; !slices.Equal(got, []Process{{PID: pid, Command: "cat"}}) {
		t.Errorf("the marked processes are %v", got)
	}
	if got := WorkingIn(child.Dir); len(got) != 1 || got[pid] == nil {
		t.Errorf("the processes in its folder are %v", got)
	}
}
