package integrate

import (
	"testing"
)

func TestASharedRepositoryStaysOpenToItsGroup(t *testing.T) {
	f := newFixture(t)
	// The lock is as an earlier release left it.
	f.sh(`git init -q --shared=group && chmod -R g+rwX .git
		mkdir -m 700 .git/drover && touch .git/drover/integration && chmod 600 .git/drover/integration`)
	f.land(f.publish("a", report))
	f.sh(`closed=$(find .git ! -type l ! -perm -g+r; find .git -type d ! -perm -g+wx
			find .git/drover .git/index -type f ! -perm -g+w)
		echo "$closed"; test -z "$closed"`)
}
