package method

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace"
)

// Assumptions is the folder that says which programs made the outcomes that name none.
// An upgrade must make no outcome stale, so those are taken to come from the programs that
// were committed when the workspace first recorded a run of the method. Edits from then on count.
type Assumptions string

func (a Assumptions) path(m model.Method) string {
	return filepath.Join(string(a), fmt.Sprintf("%.16x", sha256.Sum256([]byte(m.Answers))))
}

// Apply returns m with the programs that are assumed for it.
func (a Assumptions) Apply(ctx context.Context, ws workspace.Workspace, m model.Method) model.Method {
	if m.Programs == "" {
		return m
	}
	assumed, err := os.ReadFile(a.path(m))
	if err == nil {
		m.AssumedPrograms = string(assumed)
		return m
	}
	if m.Trial {
		// If HEAD has no such method, no older outcome matches the trial whatever is assumed.
		selection := Selection{Method: m.Name, Profile: m.Profile.Name, Revision: "HEAD", Checked: true}
		if committed, err := Select(ctx, ws, selection, ""); err == nil {
			m.AssumedPrograms = committed.Programs
		}
	}
	return m
}

// Keep records what Apply has assumed for m, unless one is recorded already.
func (a Assumptions) Keep(m model.Method) error {
	if m.AssumedPrograms == "" || m.Trial || durable.Exists(a.path(m)) {
		return nil
	}
	if err := durable.MkdirAll(string(a)); err != nil {
		return fmt.Errorf("record the method's programs: %w", err)
	}
	return durable.WriteFile(a.path(m), []byte(m.AssumedPrograms))
}
