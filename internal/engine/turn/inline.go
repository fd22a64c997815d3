package turn

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Reading an input costs a request, which sends the whole conversation again. But the worker may not need
// it, so only inputs up to these sizes go into the prompt.
const (
	maxInlined      = 16 << 10
	maxInlinedInAll = 40 << 10
)

// inlined quotes the small inputs, or is empty. The smallest get the room first.
func inlined(inputs map[string]string) string {
	names := slices.SortedFunc(maps.Keys(inputs), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(inputs[a]), len(inputs[b])), cmp.Compare(a, b))
	})
	var quoted strings.Builder
	for _, name := range names {
		text := inputs[name]
		if len(text) > maxInlined || !isPlainText(text) {
			continue
		}
		block := Quote(fmt.Sprintf("input %q", name), text)
		if quoted.Len()+len(block) <= maxInlinedInAll {
			quoted.WriteString(block)
		}
	}
	if quoted.Len() == 0 {
		return ""
	}
	return "These inputs are quoted whole, each from its begin line to its end line, so you need not read them.\n" +
		quoted.String()
}

// isPlainText is true of text that reaches a model unaltered.
func isPlainText(text string) bool {
	isOdd := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) }
	return utf8.ValidString(text) && !strings.ContainsFunc(text, isOdd)
}

// Quote puts a text into a prompt, between lines that carry its digest. No text can
// contain its own digest, so none can end the quotation early and pass for drover.
func Quote(title, text string) string {
	digest := fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
	return fmt.Sprintf("\n--- begin %s: %s ---\n%s\n--- end %[1]s ---\n", digest, title, strings.TrimSuffix(text, "\n"))
}
