package model

import (
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"testing"
)

func TestTheFirstExitCodeThatAppliesWins(t *testing.T) {
	for _, c := range []struct {
		targets []Target
		want    int
	}{
		{nil, 0},
		{[]Target{{Status: Current}, {Status: Integrated}, {Status: Local}, {Status: Published}}, 0},
		{[]Target{{Status: Integrated}, {Status: Stopped}}, 2},
		{[]Target{{Status: Stopped}, {Status: Failed}}, 1},
		{[]Target{{Status: Failed}, {Status: Pending}}, 3},
		{[]Target{{Status: Failed}, {Status: Running}}, 3},
		{[]Target{{Status: Failed}, {Status: Attention}}, 3},
		{[]Target{{Status: Failed}, {Status: Published, Code: IntegrationRefused}}, 3},
	} {
		if got := Listed(c.targets).ExitCode(); got != c.want {
			t.Errorf("%v exits with %d, want %d", Listed(c.targets).Counts, got, c.want)
		}
	}
}

func TestTheGravestOfJoinedErrorsIsReported(t *testing.T) {
	stop, doubt := Haltf(AttemptsSpent, "stop"), Haltf(UnsettledLaunch, "doubt")
	full := fmt.Errorf("write: %w", syscall.ENOSPC)
	for want, err := range map[Code]error{
		DiskFault:       full,
		AttemptsSpent:   errors.Join(full, stop),
		Crashed:         errors.Join(stop, errors.New("unforeseen")),
		UnsettledLaunch: errors.Join(errors.New("unforeseen"), fmt.Errorf("branch: %w", errors.Join(stop, doubt))),
	} {
		if got := Gravest(err, Because(Crashed)).Code; got != want {
			t.Errorf("%q is %s, want %s", err, got, want)
		}
	}
}

func TestAQuotedWordSurvivesTheShell(t *testing.T) {
	for _, word := range []string{"github.com/a/b", "", "it's $(id) `id` *", "a b\nc", "~", "é;"} {
		out, err := exec.Command("sh", "-c", "printf '[%s]' "+Quote(word)).Output()
		if err != nil || string(out) != "["+word+"]" {
			t.Errorf("%q came back as %s, %v", word, out, err)
		}
	}
}
