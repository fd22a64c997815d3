package integrate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/sys/git"
)

const (
	rot13      = "'tr a-zA-Z n-za-mN-ZA-M'"
	cipher     = "git config filter.crypt.clean " + rot13 + "; git config filter.crypt.smudge " + rot13 + "; "
	attributes = `echo 'results/** filter=crypt' >.gitattributes; `
	commitAll  = `git add -A; git commit -qm filter; `
)

var secret = files{"report.md": "SECRET\n", "deep/data.csv": "SECRET,1\r\n", "empty": ""}

// wantNoPlainText looks in every object, whether anything refers to it or not.
func (f *fixture) wantNoPlainText() {
	f.T.Helper()
	if all := f.Git("cat-file", "--batch-all-objects", "--batch"); strings.Contains(all, "SECRET") {
		f.T.Fatal("the repository holds the plain text")
	}
}

func (f *fixture) wantEncrypted(pub Publication, outcome Outcome) {
	f.T.Helper()
	if outcome.Refusal != "" || outcome.Commit == "" {
		f.T.Fatalf("outcome %+v", outcome)
	}
	f.sh(fmt.Sprintf("git switch -q main; diff -r %[1]q %[2]s; rm -r %[2]s; git checkout -q %[2]s; diff -r %[1]q %[2]s",
		pub.Dir, pub.Path))
	f.wantStatus("")
	f.wantTidy()
}

func TestFilterIsAppliedAsByGitAdd(t *testing.T) {
	template := newFixture(t)
	for name, setup := range map[string]string{
		"committed":           attributes + commitAll,
		"one kind of file":    "mkdir results; echo '*.[mc]* filter=crypt' >results/.gitattributes; " + commitAll,
		"through a macro":     "printf '[attr]secret filter=crypt\nresults/** secret\n' >.gitattributes; " + commitAll,
		"not committed":       attributes + "mkdir .git/info; echo .gitattributes >.git/info/exclude",
		"info/attributes":     "mkdir .git/info; echo 'results/** filter=crypt' >.git/info/attributes",
		"checked out nowhere": attributes + commitAll + "git switch -qc side",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := template.fork(t)
			f.sh(cipher + setup)
			for _, content := range []files{secret, {"report.md": "SECRET too\n"}} {
				pub := f.publish("a", content)
				outcome := f.integrate(pub)[pub.Run]
				f.wantEncrypted(pub, outcome)
				if again := f.integrate(pub)[pub.Run]; again != outcome {
					t.Errorf("outcome %+v, and then %+v", outcome, again)
				}
			}
			f.wantNoPlainText()
		})
	}
}

func TestFilterThatCannotBeAppliedIsARefusal(t *testing.T) {
	template := newFixture(t)
	const onMain = "git switch -q main; git checkout -q .; "
	for _, c := range []struct{ name, script, want string }{
		{"not configured", "git config --remove-section filter.crypt", "not set up in this clone"},
		{"empty command", "git config filter.crypt.clean ''", "filter crypt failed"},
		{"fails", "git config filter.crypt.clean 'echo no key >&2; false'", "no key"},
		{"cannot decrypt", "git config filter.crypt.smudge false", "cannot read"},
		{"loses bytes", "git config filter.crypt.clean 'head -c 1'", "does not give"},
		{"attributes deleted", "rm .gitattributes", "different Git filters"},
		{"attributes only on the branch", "git switch -qd HEAD~", "different Git filters"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := template.fork(t)
			f.sh(cipher + attributes + commitAll + c.script)
			pub := f.publish("a", secret)
			if got := f.integrate(pub)[pub.Run]; !strings.Contains(got.Refusal, c.want) {
				t.Fatalf("outcome %+v, want %q", got, c.want)
			}
			f.sh("test ! -e results; " + cipher + onMain)
			f.wantEncrypted(pub, f.integrate(pub)[pub.Run])
			f.wantNoPlainText()
		})
	}
}

func TestResultFromBeforeTheFilter(t *testing.T) {
	f := newFixture(t)
	old := f.publish("a", report)
	f.land(old)
	f.sh(cipher + attributes + "git add .gitattributes; git commit -qm filter")
	f.land(old)
	pub := f.publish("a", secret)
	f.wantEncrypted(pub, f.integrate(pub)[pub.Run])
	f.wantNoPlainText()
}

func TestPlainCommitThatIsUndoneComesBackEncrypted(t *testing.T) {
	f := newFixture(t)
	pub := f.publish("a", secret)
	f.land(pub)
	f.sh("git reset -q --soft HEAD~; " + cipher + attributes)
	f.sh("git add .gitattributes; git commit -qm filter .gitattributes")
	f.wantEncrypted(pub, f.integrate(pub)[pub.Run])
	plain := git.HashOf(f.Git("rev-parse", "main")).Blob([]byte(secret["report.md"]))
	if strings.Contains(f.Git("rev-list", "--objects", "main"), plain.OID) {
		t.Error("the branch holds the plain text")
	}
}

func TestEditUnderAFilterIsSeen(t *testing.T) {
	f := newFixture(t)
	f.sh(cipher + attributes + commitAll)
	f.integrate(f.publish("a", secret))
	f.sh("echo mine >>results/review/a/report.md; git commit -qam edit")
	pub := f.publish("a", report)
	if got := f.integrate(pub)[pub.Run]; !strings.Contains(got.Refusal, "edited in a commit (report.md)") {
		t.Fatalf("outcome %+v", got)
	}
}
