package drovertest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Lost describes each value of the JSON document old that now lacks, or has otherwise.
// Added keys are no loss, and neither is anything under one of the keys in ignore.
func Lost(old, now []byte, ignore ...string) []string {
	var before, after any
	if err := json.Unmarshal(old, &before); err != nil {
		return []string{"the old document: " + err.Error()}
	}
	if err := json.Unmarshal(now, &after); err != nil {
		return []string{"the new document: " + err.Error()}
	}
	return lost("", before, after, ignore)
}

func lost(path string, before, after any, ignore []string) (losses []string) {
	switch before := before.(type) {
	case map[string]any:
		fields, _ := after.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(before)) {
			if !slices.Contains(ignore, key) {
				losses = append(losses, lost(path+"."+key, before[key], fields[key], ignore)...)
			}
		}
	case []any:
		items, _ := after.([]any)
		if len(items) != len(before) {
			return []string{fmt.Sprintf("%s had %d items and has %d", path, len(before), len(items))}
		}
		for i := range before {
			losses = append(losses, lost(fmt.Sprintf("%s[%d]", path, i), before[i], items[i], ignore)...)
		}
	default:
		if before != after {
			return []string{fmt.Sprintf("%s was %#v and is %#v", path, before, after)}
		}
	}
	return losses
}
