package git_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/testutil/gittest"
)

func TestReadObjects(t *testing.T) {
	r := gittest.New(t)
	r.Commit(map[string]string{"large": strings.Repeat("x", 1<<20), "a b": "text\n"})
	repo := git.Repo{Dir: r.Dir}

	var got []string
	err := repo.ReadObjects(t.Context(), []string{"HEAD:large", "HEAD:no such", "HEAD:a b"}, func(_ int, object git.Object) error {
		if object.Missing {
			got = append(got, "missing")
			return nil
		}
		start, err := io.ReadAll(io.LimitReader(object.Content, 8))
		got = append(got, string(start))
		return err
	})
	if err != nil || !slices.Equal(got, []string{"xxxxxxxx", "missing", "text\n"}) {
		t.Errorf("got %q, %v", got, err)
	}

	enough := errors.New("enough")
	if err := repo.ReadObjects(t.Context(), []string{"HEAD:large"}, func(int, git.Object) error { return enough }); !errors.Is(err, enough) {
		t.Errorf("giving up early: %v", err)
	}
	if _, err := (git.Repo{Dir: t.TempDir()}).ResolveCommits(t.Context(), "HEAD"); git.ExitCode(err) != 128 {
		t.Errorf("outside a repository: %v", err)
	}
}
