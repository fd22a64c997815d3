package drovertest

import (
	"slices"
	"testing"
)

// The tests of stored formats are only as strict as Lost.
func TestLost(t *testing.T) {
	for name, test := range map[string]struct {
		old, now string
		want     []string
	}{
		"an added key":    {`{"a": 1}`, `{"a": 1, "b": 2}`, nil},
		"an ignored key":  {`{"a": {"next": 1}}`, `{"a": {"next": 2}}`, nil},
		"a missing key":   {`{"a": 1}`, `{}`, []string{".a was 1 and is <nil>"}},
		"a changed value": {`{"a": ["x"]}`, `{"a": ["y"]}`, []string{`.a[0] was "x" and is "y"`}},
		"a shorter list":  {`{"a": [1, 2]}`, `{"a": [1]}`, []string{".a had 2 items and has 1"}},
		"no document":     {`{}`, ``, []string{"the new document: unexpected end of JSON input"}},
	} {
		if got := Lost([]byte(test.old), []byte(test.now), "next"); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
