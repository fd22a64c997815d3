package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// sensitiveReviewer answers differently whenever its prompt or an input differs, so an edit costs all that it can.
const sensitiveReviewer = `echo "$DROVER_ROLE" >>"$SANDBOX/roles"
sum=$(cat - "$DROVER_INPUT"/* | cksum)
case "$DROVER_ROLE" in
scope) echo '{"review": true, "reason": "'"$sum"'", "areas": []}' >scope.json ;;
verify) echo '{"objections": []}' >verdict.json ;;
synthesis|update)
  echo "` + reviewSections + `$sum" >report.md
  echo '{"purpose": "p", "architecture": "a", "health": "sound", "verdict": "v", "findings": []}' >summary.json ;;
*) echo "Notes $sum" >"$DROVER_ROLE.md" ;;
esac`

func TestWhatEachStepInTheLifeOfAReviewLaunches(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, "", sensitiveReviewer, "")
	s.Run("init").Exits(0)
	s.Git("add", ".")
	s.Git("commit", "-q", "--allow-empty", "-m", "Add the starters")
	source := s.Sources("a")[0]
	want := func(after string, launches int) {
		t.Helper()
		if roles := rolesOf(s, "--method", "review", source); len(strings.Fields(roles)) != launches {
			t.Fatalf("after %s it launched %q, want %d launches", after, roles, launches)
		}
	}
	edit := func(file string, launches int) {
		t.Helper()
		path := "methods/review/" + file
		s.Commit(map[string]string{path: s.Read("workspace/"+path) + "\nBe brief.\n"})
		want("an edit to "+file, launches)
	}
	want("nothing", 6)
	edit("update.md", 0)
	edit("verify.md", 1)
	edit("synthesis.md", 2)
	edit("lenses/risk.md", 3)
	for i, launches := range []int{2, 2, 2, 2, 2, 2, 6, 2} {
		commitToSource(s, "main.go", fmt.Sprintf("package main // %d\n", i))
		want(fmt.Sprint("change ", i+1), launches)
	}
	commitToSource(s, "", "")
	want("an empty commit", 0)
	// The lenses have not seen this revision yet.
	edit("verify.md", 6)
	edit("verify.md", 1)
}
