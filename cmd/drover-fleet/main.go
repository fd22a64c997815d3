// Command drover-fleet runs drover's analyses on many hosts, through Temporal.
package main

import (
	"os"

	"github.com/drover-cli/drover/internal/backend/fleet"
	"github.com/drover-cli/drover/internal/ui/cli"
)

func main() { os.Exit(cli.FleetMain(os.Args[1:], fleet.Open)) }
