package conformance

import (
	"bytes"
	"os"
	"reflect"

	"github.com/drover-cli/drover/internal/engine/harness"
)

// checkSift requires that a log of nothing but the events that Sift asks for gives the same report.
func (s *session) checkSift(adapter harness.Harness, ended harness.Ended, want harness.Report) {
	s.Helper()
	sift := adapter.Sift()
	if sift == nil {
		return
	}
	log, err := os.ReadFile(ended.Stdout)
	s.must(err)
	var kept []byte
	for line := range bytes.Lines(log) {
		if _, needed := sift(line); needed {
			kept = append(kept, line...)
		}
	}
	ended.Stdout += ".sifted"
	s.must(os.WriteFile(ended.Stdout, kept, 0o600))
	got, err := adapter.Judge(ended)
	s.must(err)
	got.Troubles = want.Troubles
	if !reflect.DeepEqual(got, want) {
		s.Errorf("the sifted log gives %+v, and the whole one %+v", got, want)
	}
}
