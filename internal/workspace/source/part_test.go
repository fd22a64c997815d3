package source

import (
	"testing"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/testutil/gittest"
)

func TestAPartHasItsFolderTheRootsFilesAndWhatItShares(t *testing.T) {
	r := gittest.New(t)
	want := files{"go.mod": "root", "apps/[a]/main.go": "own", "lib/x/x.go": "shared"}
	r.Commit(files{"apps/a/main.go": "other", "apps/[a]2/main.go": "other", "apps/list": "above", "lib/y.go": "other"})
	first := r.Commit(want)
	part := target.Part{Subdir: "apps/[a]", Shared: []string{"lib/x"}}
	local, remote := parse(t, r.Dir, "", ""), parse(t, "file://"+r.Dir, "", "")
	local.Part, remote.Part = part, part

	r.Write("apps/a/main.go", "edited elsewhere")
	r.Write("apps/list", "edited above")
	r.Write("lib/new.go", "untracked elsewhere")
	digests := map[target.Kind]string{}
	for _, what := range []target.Target{local, remote} {
		got := expect(t, what, want)
		if got.Revision != first || got.Uncommitted || got.Shows("lib/y.go") {
			t.Errorf("%s: %+v", what.Kind, got)
		}
		digests[what.Kind] = got.PartDigest
	}
	unchanged := func(head string, want bool) {
		t.Helper()
		for _, what := range []target.Target{local, remote} {
			if same, err := PartUnchanged(t.Context(), what, first, digests[what.Kind], head); same != want || err != nil {
				t.Errorf("%s: unchanged is %t, %v", what.Kind, same, err)
			}
		}
	}
	unchanged(r.Commit(nil), true)
	for name, text := range want {
		r.Write(name, "edited")
		if head, err := Head(t.Context(), local); IsCommit(head) || err != nil {
			t.Errorf("with %s edited, the head is %q, %v", name, head, err)
		}
		unchanged(r.Commit(nil), false)
		unchanged(r.Commit(files{name: text}), true)
	}

	remote.Shared = []string{"lib/z"}
	refusal(t, quick(), remote, `has no "lib/z"`)
	remote.Part = target.Part{Subdir: "go.mod"}
	refusal(t, quick(), remote, `no folder "go.mod"`)
}

func TestAMethodsPathsAlsoStartAtTheSubdir(t *testing.T) {
	s := Source{Part: target.Part{Subdir: "apps/[a]"}, Paths: Paths{"src", "go.mod"}}
	for name, want := range map[string]bool{
		"go.mod": true, "apps/[a]/go.mod": true, "apps/[a]/src/a.go": true, "apps/[a]/docs/a.md": false, "src/a.go": false,
	} {
		if s.Shows(name) != want {
			t.Errorf("%s is shown: %t", name, !want)
		}
	}
}
