package turn

import (
	"github.com/drover-cli/drover/internal/config"
	"github.com/drover-cli/drover/internal/harness"
	"github.com/drover-cli/drover/internal/launch"
)

// Keep is the keeper process for the launch in dir, able to tell when each
// harness's worker has given its final event.
func Keep(dir string) error {
	return launch.Keep(launch.Launch(dir), func(name string) func([]byte) bool {
		adapter, err := harness.For(name)
		if err != nil || name == config.HarnessCommand {
			return nil
		}
		watch := adapter.Watch()
		return func(line []byte) bool { return watch(line).Final }
	})
}
