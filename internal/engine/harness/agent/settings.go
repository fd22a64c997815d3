package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// GoogleVariables choose a Google Cloud account and project.
var GoogleVariables = []string{"GOOGLE_*", "GCLOUD_PROJECT", "CLOUDSDK_*"}

// Newest returns the last match of a pattern below dir, whose own name is not a pattern.
func Newest(dir, pattern string) string {
	found, _ := fs.Glob(os.DirFS(dir), pattern)
	if len(found) == 0 {
		return ""
	}
	return filepath.Join(dir, found[len(found)-1])
}

// ReadSettings decodes a CLI's settings or login file, if there is one.
func ReadSettings(path string, decode func([]byte, any) error, into any) error {
	text, _, err := harness.ReadHead(path, harness.MaxReply)
	if err != nil {
		return err
	}
	text = strings.TrimPrefix(text, "\uFEFF")
	if strings.TrimSpace(text) == "" {
		return nil
	}
	if err := decode([]byte(text), into); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// CheckHome refuses a CLI's folder that depends on the cwd, which is another under drover.
func CheckHome(variable, home string) error {
	if !filepath.IsAbs(home) {
		return fmt.Errorf("the agent's settings are in %q, which is not an absolute path; set HOME or %s to one",
			home, variable)
	}
	return nil
}

// LinkInto makes files of the user's appear in a CLI's private folder. A copy
// would leave a credential in drover's state, and lose a refreshed token.
func LinkInto(dir string, paths ...string) error {
	for _, path := range paths {
		link := filepath.Join(dir, filepath.Base(path))
		if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("remove the old link to %s: %w", path, err)
		}
		if !durable.Exists(path) {
			continue
		}
		if err := os.Symlink(path, link); err != nil {
			return fmt.Errorf("give the agent a file of the user's: %w", err)
		}
	}
	return nil
}

// AsJSON encodes a value made of plain structs, maps and strings.
func AsJSON(value any) string {
	data, _ := json.Marshal(value) // such a value always encodes
	return string(data)
}

// OptionValues returns the values of an option, in any of its spellings.
func OptionValues(args []string, short, long string) (values []string) {
	for i, arg := range args {
		switch {
		case (arg == short || arg == long) && i+1 < len(args):
			values = append(values, args[i+1])
		case strings.HasPrefix(arg, long+"="):
			values = append(values, arg[len(long)+1:])
		case strings.HasPrefix(arg, short):
			values = append(values, strings.TrimPrefix(arg[len(short):], "="))
		}
	}
	return values
}
