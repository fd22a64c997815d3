// Command drover runs a bounded, durable queue of analyses by AI agents and
// commits their results to Git.
package main

import (
	"os"

	"github.com/drover-cli/drover/internal/backend/local/adapter"
	"github.com/drover-cli/drover/internal/ui/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], adapter.Open)) }
