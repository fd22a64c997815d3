package cli

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/model"
)

// value is a flag that is checked as it is parsed, so that a bad one is refused before any effect.
type value struct {
	kind, shown string
	set         func(text string) error
}

func (v *value) Type() string   { return v.kind }
func (v *value) String() string { return v.shown }

func (v *value) Set(text string) error { return v.set(text) }

func positive[T int | int64](into *T, shown string) *value {
	return &value{kind: "N", shown: shown, set: func(text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < 1 {
			return errors.New("give a whole number of at least 1")
		}
		*into = T(n)
		return nil
	}}
}

func dollars(into *float64) *value {
	return &value{kind: "USD", set: func(text string) (err error) {
		*into, err = strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		if err != nil || !(*into > 0) || math.IsInf(*into, 0) {
			return errors.New("give an amount in dollars above 0, such as 12.50")
		}
		return nil
	}}
}

// orNone lets a cap's flag take none, which lifts it.
func orNone[T float64 | int64](into *T, amount *value) *value {
	return &value{kind: amount.kind, set: func(text string) error {
		if strings.EqualFold(text, "none") {
			*into = model.NoCap
			return nil
		}
		if err := amount.set(text); err != nil {
			return fmt.Errorf("%w, or none", err)
		}
		return nil
	}}
}

// duration also takes days, as in 30d.
func duration(into *time.Duration, shown string) *value {
	return &value{kind: "DURATION", shown: shown, set: func(text string) (err error) {
		if days, inDays := strings.CutSuffix(text, "d"); inDays {
			*into, err = time.ParseDuration(days + "h")
			*into = min(*into, math.MaxInt64/24) * 24
		} else {
			*into, err = time.ParseDuration(text)
		}
		if err != nil || *into <= 0 {
			return errors.New("give a time with its unit, such as 90s, 45m, 5h or 30d")
		}
		return nil
	}}
}

// addChoice adds a flag that takes one of the choices' names, and completes them.
func addChoice[T any](command *cobra.Command, name, shown, usage string, choices map[string]T, choose func(T)) {
	names := slices.Sorted(maps.Keys(choices))
	command.Flags().Var(&value{kind: strings.Join(names, "|"), shown: shown, set: func(text string) error {
		for part := range strings.SplitSeq(text, ",") {
			choice, ok := choices[part]
			if !ok {
				return fmt.Errorf("give one of %s", strings.Join(names, ", "))
			}
			choose(choice)
		}
		return nil
	}}, name, usage)
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
}
