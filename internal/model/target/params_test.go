package target

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
)

func TestParamsAreAnObjectInRecordsAndCompareByContent(t *testing.T) {
	fields := map[string]string{"a": "<1>", "b": `"é"`}
	var read Target
	if err := json.Unmarshal([]byte(`{"params": { "b": "\"\u00e9\"", "a": "<1>" }}`), &read); err != nil {
		t.Fatal(err)
	}
	if read.Params != ParamsOf(fields) || !maps.Equal(read.Params.Map(), fields) {
		t.Errorf("read %v", read.Params)
	}
	var written struct{ Params map[string]string }
	text, _ := json.Marshal(read)
	if err := json.Unmarshal(text, &written); err != nil || !maps.Equal(written.Params, fields) {
		t.Errorf("wrote %s: %v", text, err)
	}
	none := Target{Params: ParamsOf(map[string]string{})}
	if text, _ = json.Marshal(none); strings.Contains(string(text), "params") || none.Params.Map() == nil {
		t.Errorf("with no params it wrote %s", text)
	}
}
