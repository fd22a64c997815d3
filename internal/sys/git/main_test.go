package git_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/testutil/gittest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type files = map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openReader(t *testing.T, r gittest.Repo) *git.Reader {
	t.Helper()
	reader, err := git.Repo{Dir: r.Dir}.OpenReader(t.Context())
	must(t, err)
	t.Cleanup(reader.Close)
	return reader
}

// checkouts lists the working copies of r.
func checkouts(t *testing.T, r gittest.Repo) []git.Checkout {
	t.Helper()
	repo := git.Repo{Dir: r.Dir}
	layout, err := repo.Locate(t.Context())
	must(t, err)
	all, err := repo.Checkouts(t.Context(), layout)
	must(t, err)
	return all
}
