package config

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

// cleanPatterns checks a method's paths, and gives each one spelling.
func cleanPatterns(patterns []string) error {
	if patterns != nil && len(patterns) == 0 {
		return errors.New("the list is empty, so nothing would be seen; remove it to see the whole source")
	}
	for i, pattern := range patterns {
		clean := path.Clean(pattern)
		switch {
		case strings.ContainsAny(clean, `{}\`) || strings.HasPrefix(clean, "!"):
			return fmt.Errorf(`%q has braces, a backslash or a leading "!"; `+
				`write one pattern for each part to see, with "/" between folders`, pattern)
		case path.IsAbs(clean) || clean == "." || Within(clean, ".."):
			return fmt.Errorf(`%q must name something below the source's root, as "src/**" does`, pattern)
		}
		for part := range strings.SplitSeq(clean, "/") {
			if _, err := path.Match(part, ""); err != nil {
				return fmt.Errorf(`%q is malformed; write "[[]" for a "[" that is part of a name`, pattern)
			}
			if part != "**" && strings.Contains(part, "**") {
				return fmt.Errorf(`%q has "**" inside a name; it stands for whole folders, as in "**/*.go"`, pattern)
			}
		}
		patterns[i] = clean
	}
	return nil
}
