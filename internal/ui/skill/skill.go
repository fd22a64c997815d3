// Package skill installs the instructions that teach a person's own agent to use drover.
package skill

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// Text is the skill, in the SKILL.md format that all three CLIs read.
//
//go:embed SKILL.md
var Text string

// CLIs names the agent CLIs that the skill is for.
func CLIs() []string { return registry.CLIs() }

// Path is where a CLI looks for the user's own skill. It is never in a workspace,
// where it would be a startup file that every run has to match.
func Path(cli string) (string, error) {
	known := registry.Capabilities(cli).CLI
	if known == nil {
		return "", fmt.Errorf("there is no skill for %q; choose from %s", cli, strings.Join(CLIs(), ", "))
	}
	folder := os.Getenv(known.HomeVariable)
	if folder == "" || strings.HasPrefix(folder, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("find the folder of %s: %w", cli, err)
		}
		folder = filepath.Join(home, cmp.Or(strings.TrimPrefix(folder, "~/"), known.DefaultHome))
	}
	path, err := filepath.Abs(filepath.Join(folder, "skills", "drover", "SKILL.md"))
	if err != nil {
		return "", fmt.Errorf("find the folder of %s: %w", cli, err)
	}
	return path, nil
}

// Outcome is what Install did.
type Outcome string

// The outcomes.
const (
	Installed Outcome = "installed"
	Updated   Outcome = "updated"
	Current   Outcome = "current"
	// Kept means that the file is a person's own, or has their edits.
	Kept Outcome = "kept"
)

// Install writes the skill at path, unless a person has written or edited what is there.
func Install(path string) (Outcome, error) {
	outcome := Updated
	old, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		outcome = Installed
	case err != nil:
		return "", fmt.Errorf("read the installed skill: %w", err)
	case string(old) == withChecksum(Text) || string(old) == Text:
		return Current, nil
	case !untouched(string(old)):
		return Kept, nil
	default:
		// A link, as into a repository of dotfiles, stays one.
		path, err = filepath.EvalSymlinks(path)
		if err != nil {
			return "", fmt.Errorf("find the installed skill: %w", err)
		}
	}
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return "", err
	}
	return outcome, durable.WriteFile(path, []byte(withChecksum(Text)))
}

const checksumStart = "\n<!-- Written by `drover skill`, which updates this file only while it is unedited. "

// withChecksum ends text with its checksum, by which any later release can tell that it is unedited.
func withChecksum(text string) string {
	return fmt.Sprintf("%s%s%.8x -->\n", text, checksumStart, sha256.Sum256([]byte(text)))
}

func untouched(file string) bool {
	text, _, found := strings.Cut(file, checksumStart)
	return found && withChecksum(text) == file
}
