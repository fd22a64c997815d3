package turn

import (
	"os"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/engine/launch"
)

// Keep is the keeper process for the launch in dir, able to read each harness's events.
func Keep(dir string) error { return launch.Keep(launch.Launch(dir), registry.Sift) }

// TrimOrphan is the process that bounds the logs of the launch in dir once its keeper has died.
func TrimOrphan(dir string) error {
	return launch.TrimOrphan(launch.Launch(dir), harness.Secrets(os.Environ()), registry.Sift)
}
