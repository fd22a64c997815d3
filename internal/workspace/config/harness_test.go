package config_test

import (
	"strings"
	"testing"

	_ "github.com/drover-cli/drover/internal/engine/harness/registry" // judges what a profile says of its harness
	"github.com/drover-cli/drover/internal/workspace/config"
)

func TestAHarnessRefusesAProfileAtItsLine(t *testing.T) {
	for settings, want := range map[string]string{
		"harness = 'cloud'":                       `harness is "cloud"; use claude, `,
		"harness = 'command'":                     "the command harness needs a program",
		"harness = 'pi'\nallow = ['web']":         "pi has no web tool",
		"harness = 'codex'\nreports_usage = true": "reports_usage is for the command harness",
	} {
		_, err := config.Parse([]byte("\n[profiles.a]\n" + settings))
		if err == nil || !strings.HasPrefix(err.Error(), "drover.toml:2: profiles.a: "+want) {
			t.Errorf("%q: error = %v, want %q on line 2", settings, err, want)
		}
	}
}
