package finding

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// Correct returns the summary with the numbers of some of its evidence rewritten, and all else as it was. Each piece
// is one that Read gave for this summary, with Line, EndLine or Page changed. A number that the summary does not
// spell is not added.
func Correct(summary []byte, corrected []Evidence) []byte {
	var numbers []number
	add := func(at number, value int) {
		if at.end > 0 && at.value != value {
			at.value = value
			numbers = append(numbers, at)
		}
	}
	for _, e := range corrected {
		add(e.lineAt, e.Line)
		add(e.endAt, e.Last())
		add(e.pageAt, e.Page)
	}
	// From the end, so that the offsets of the rest stay true.
	slices.SortFunc(numbers, func(a, b number) int { return int(cmp.Or(b.start-a.start, b.from-a.from)) })
	numbers = slices.CompactFunc(numbers, func(a, b number) bool { return a.start == b.start && a.from == b.from })
	summary = slices.Clone(summary)
	for len(numbers) > 0 {
		start, end := numbers[0].start, numbers[0].end
		value := gjson.ParseBytes(summary[start:end])
		spelled := text(value)
		for len(numbers) > 0 && numbers[0].start == start {
			n := numbers[0]
			spelled = spelled[:n.from] + strconv.Itoa(n.value) + spelled[n.to:]
			numbers = numbers[1:]
		}
		if value.Type == gjson.String {
			spelled = quoted(spelled)
		}
		summary = slices.Replace(summary, int(start), int(end), []byte(spelled)...)
	}
	return summary
}

func quoted(s string) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string cannot fail to encode
	return string(bytes.TrimSpace(out.Bytes()))
}
