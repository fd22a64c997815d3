package cli

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/engine/answers"
	"github.com/drover-cli/drover/internal/sys/state"
)

// storeReport is what the answers commands say of this machine's store.
type storeReport struct {
	Path string `json:"path"`
	answers.Size
	Bound   int64         `json:"bound_bytes"`
	Removed *answers.Size `json:"removed,omitempty"`
}

func (a *commandLine) answersCommand() *cobra.Command {
	var bound string
	command := &cobra.Command{
		Use:   "answers",
		Short: "Show, prune or share the answers that are kept for reuse",
		Long: `Show how many answers this machine keeps for all your workspaces, and the room that
they take. Past the bound, those that were used least recently are removed.`,
		Example: a.examples("answers", "answers --bound 20GiB", "answers prune --to 500MiB"),
		Args:    needs("no arguments", 0, 0),
		RunE:    func(*cobra.Command, []string) error { return a.showAnswers(bound) },
	}
	command.Flags().StringVar(&bound, "bound", "", "keep the store to this `SIZE` from now on")
	command.AddCommand(a.answersPruneCommand(), a.answersPushCommand(), a.answersPullCommand())
	return command
}

func (a *commandLine) answersPruneCommand() *cobra.Command {
	var to string
	command := &cobra.Command{
		Use:   "prune",
		Short: "Remove the least recently used answers",
		Long: `Remove the least recently used answers until the rest fit in the bound. Those of runs
at work stay. An answer that is removed is bought again if it is needed.`,
		Example: a.examples("answers prune", "answers prune --to 0"),
		Args:    needs("no arguments", 0, 0),
		RunE:    func(*cobra.Command, []string) error { return a.pruneAnswers(to) },
	}
	command.Flags().StringVar(&to, "to", "", "prune to this `SIZE` instead, just this once")
	return command
}

func userStore() (answers.Store, error) {
	root, err := state.Root()
	return answers.In(root), err
}

func parseSize(flag, text string) (int64, error) {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes > math.MaxInt64 {
		return 0, fmt.Errorf("%s is %q; give a size such as 500MiB or 20GiB", flag, text)
	}
	return int64(bytes), nil
}

// leastBound refuses a number whose unit was forgotten, which would empty the store at the next run.
const leastBound = 1 << 20

func (a *commandLine) showAnswers(newBound string) error {
	store, err := userStore()
	if err != nil {
		return err
	}
	if newBound != "" {
		bytes, err := parseSize("--bound", newBound)
		if err != nil {
			return err
		}
		if bytes < leastBound {
			return fmt.Errorf("--bound %s is under 1 MiB; give a size with its unit, such as 20GiB", newBound)
		}
		if err := store.SetBound(bytes); err != nil {
			return err
		}
	}
	report := storeReport{Path: string(store)}
	report.Bound, err = store.Bound()
	if err != nil {
		return err
	}
	report.Size, err = store.Measure()
	if err != nil {
		return err
	}
	return a.printStore(report)
}

func (a *commandLine) pruneAnswers(to string) error {
	store, err := userStore()
	if err != nil {
		return err
	}
	bound, err := store.Bound()
	if err != nil {
		return err
	}
	size := bound
	if to != "" {
		size, err = parseSize("--to", to)
		if err != nil {
			return err
		}
	}
	if size > 0 && size < leastBound {
		return fmt.Errorf("--to %s is under 1 MiB; give a size with its unit, or 0 to remove every answer", to)
	}
	removed, kept, err := store.Prune(size)
	if err != nil {
		return err
	}
	return a.printStore(storeReport{Path: string(store), Size: kept, Bound: bound, Removed: &removed})
}

func (a *commandLine) printStore(report storeReport) error {
	if a.json {
		return a.printJSON(report)
	}
	room := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	if removed := report.Removed; removed != nil {
		fmt.Fprintf(a.stdout, "Answers removed: %d, which took %s.\n", removed.Answers, room(removed.Bytes))
	}
	fmt.Fprintf(a.stdout, "Answers kept: %d, which take %s of at most %s, in %s\n",
		report.Answers, room(report.Bytes), room(report.Bound), report.Path)
	return nil
}
