package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
)

func TestRecoveryPausesAfterFiveWorkerFailuresInARow(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	// The one success starts the count afresh.
	r.Write("hook", "[ $name = t4 ] || exit 1")
	summary := r.analyse(1, rigNames(12)...).Finish().Exits(3).Summary()
	r.wantText(string(summary.Paused), "5 runs in a row")
	if summary.Counts[model.Stopped] != 9 || summary.Counts[model.Pending] != 2 || len(r.started()) != 10 {
		t.Fatalf("%d starts: %v", len(r.started()), summary.Counts)
	}
	r.Write("hook", "")
	summary = r.Run("resume", "--json").Exits(2).Summary()
	if summary.Counts[model.Integrated] != 3 || summary.Paused != "" {
		t.Errorf("resume did not clear the pause: %v, %s", summary.Counts, summary.Paused)
	}
}

func TestRecoveryPausesAfterTenRefusedLoginsAtOneHost(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.Write("ssh-hook", `echo "$1: Permission denied (publickey)." >&2; exit 255`)
	args := []string{"analyse", "--json", "--jobs", "1"}
	for _, name := range rigNames(11) {
		args = append(args, "git@forge.invalid:team/"+name)
	}
	// Neither another host's refusal nor a success elsewhere touches this host's count.
	args = slices.Insert(args, 8, "git@other.invalid:team/x", r.folders("a")[0])
	summary := r.Run(args...).Exits(3).Summary()
	r.wantText(string(summary.Paused), "forge.invalid refused 10 logins")
	refused := func(n int) []string { return slices.Repeat([]string{"stopped/git_login_refused"}, n) }
	r.wantStatuses(summary, slices.Concat(refused(5), []string{"integrated"}, refused(6), []string{"pending"})...)
	if tries := len(r.Lines("connections")); tries != 11 {
		t.Errorf("%d logins were tried, want one for each of 11 targets", tries)
	}
}

func TestRecoveryRetriesAPassingNetworkFault(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.Write("ssh-hook", `case $2 in *down*) ;; *) [ "$(grep -c flaky "$SANDBOX/connections")" -le 2 ] ;; esac &&
	{ echo "Connection reset by peer" >&2; exit 255; }`)
	summary := r.Run("analyse", "--json", "--jobs", "1", r.remote("flaky"), r.remote("down")).Exits(2).Summary()
	r.wantStatuses(summary, "integrated", "stopped/source_unavailable")
	// Down has two claims of four tries. After each, a connection for flaky shows that the host is up.
	if tries := r.Read("connections"); strings.Count(tries, "flaky") != 5 || strings.Count(tries, "down") != 8 {
		t.Errorf("the tries were:\n%s", tries)
	}
}

func TestRecoveryStopsATargetThatWantsToAskOnTheTerminal(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.Write("ssh-hook", `(read -r password </dev/tty) 2>/dev/null; echo "Permission denied (password)." >&2; exit 255`)
	r.inTerminal("analyse", r.remote("private"), r.folders("a")[0]).exits(2)
	r.wantStatuses(r.Status(), "stopped/git_login_refused", "integrated")
}

func TestRecoveryRetriesOneOfTenAfterTheListIsReordered(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.Write("hook", "[ $name != t6 ] || exit 1")
	names := rigNames(10)
	r.analyse(4, names...).Finish().Exits(2)
	r.Write("hook", "")
	r.Run("retry", "--all").Exits(0)
	slices.Reverse(names)
	r.analyse(4, names...).Finish().Exits(0)
	if again := r.started()[10:]; !slices.Equal(again, []string{"t6 draft"}) {
		t.Errorf("the new starts are %q", again)
	}
}
