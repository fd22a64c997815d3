// Command drover-fleet runs drover's analyses on many hosts, through Temporal.
package main

import (
	"os"

	"github.com/drover-cli/drover/internal/cli"
	"github.com/drover-cli/drover/internal/fleet"
	"github.com/drover-cli/drover/internal/queue"
)

func main() {
	os.Exit(cli.FleetMain(os.Args[1:], func(q *queue.Queue, server map[string]string, observe func(queue.Event)) cli.Fleet[*fleet.Shift] {
		return fleet.Open(q, server, observe)
	}))
}
