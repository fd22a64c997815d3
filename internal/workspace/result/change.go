package result

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-cli/drover/internal/model/finding"
)

// Version is a result as far as it can be compared with another.
type Version struct {
	Provenance
	// Tracked are the summary's findings, and then the earlier ones that it lacks.
	Tracked []finding.Tracked
	// SummaryErr says why a summary gives no fields and no findings.
	SummaryErr error
	// HasList says that the summary has a list of findings, though perhaps an empty one.
	HasList bool
	summary []byte
}

// NewVersion reads a result's summary, which may be empty.
func NewVersion(p Provenance, summary []byte) *Version {
	v := &Version{Provenance: p}
	findings, err := finding.Read(summary)
	if err == nil {
		v.summary = bytes.TrimPrefix(summary, []byte("\ufeff"))
	} else if len(summary) > 0 {
		v.SummaryErr = ErrInvalidSummary
	}
	v.HasList = findings != nil
	origin := finding.Origin{Identity: p.Identity, Method: p.Method.Name, Revision: p.Source.Revision}
	v.Tracked = p.Findings.Join(origin, findings)
	return v
}

// CompareFindings says how the findings differ from those of an earlier version.
func (v *Version) CompareFindings(before *Version) finding.Changes {
	changes := finding.Compare(before.Tracked, v.Tracked, before.Findings == nil || v.Findings == nil)
	if !v.HasList {
		changes.Resolved = slices.DeleteFunc(changes.Resolved, func(gone finding.Tracked) bool {
			return !slices.ContainsFunc(v.Tracked, func(f finding.Tracked) bool { return f.ID == gone.ID })
		})
	}
	return changes
}

// Change is how two versions of a result differ.
type Change struct {
	// Files are those that were added, changed or removed.
	Files  []string
	Fields []FieldChange
	finding.Changes
	// Regraded are the kept findings whose severity has changed.
	Regraded []finding.Tracked
	// Edited are the kept findings whose cited code has changed, so that any verdict on them has lapsed.
	Edited []finding.Tracked
}

// FieldChange is a field of the summary, and its JSON in each version. One that a version lacks is empty there.
type FieldChange struct{ Name, Before, After string }

// Since compares a version with an earlier one.
func (v *Version) Since(before *Version) *Change {
	c := &Change{Changes: v.CompareFindings(before)}
	files := map[string]string{}
	maps.Copy(files, before.Files)
	maps.Copy(files, v.Files)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if before.Files[name] != v.Files[name] {
			c.Files = append(c.Files, name)
		}
	}
	for _, f := range c.Kept {
		if !strings.EqualFold(f.Severity, c.Was[f.ID].Severity) {
			c.Regraded = append(c.Regraded, f)
		}
		if f.CodeChanged != c.Was[f.ID].CodeChanged {
			c.Edited = append(c.Edited, f)
		}
	}
	was, is := before.fields(), v.fields()
	names := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if was[name] != is[name] {
			c.Fields = append(c.Fields, FieldChange{name, was[name], is[name]})
		}
	}
	return c
}

// deepestField is the level of nesting below which objects are compared whole.
const deepestField = 6

// fields maps the summary's values, other than its findings, to their JSON. Nested names are joined by dots.
func (v *Version) fields() map[string]string {
	fields := map[string]string{}
	var walk func(name string, value gjson.Result, depth int)
	walk = func(name string, value gjson.Result, depth int) {
		switch {
		case depth == 1 && name == "findings" && value.IsArray() || value.Type == gjson.Null:
		case value.IsObject() && depth < deepestField:
			for key, member := range value.ForEach {
				walk(strings.TrimPrefix(name+"."+strings.ToValidUTF8(key.Str, "\ufffd"), "."), member, depth+1)
			}
		default:
			// Neither spacing nor the choice of escapes is a change.
			portable, _ := ParseSummary([]byte(value.Raw))
			fields[name] = string(portable)
		}
	}
	walk("", gjson.ParseBytes(v.summary), 0)
	return fields
}

// Headline sums the change up in a few words, with no text of the result's own.
func (c *Change) Headline() string {
	var parts []string
	add := func(n int, one, several string) {
		if n == 1 {
			parts = append(parts, "1 "+one)
		} else if n > 1 {
			parts = append(parts, fmt.Sprint(n, " ", several))
		}
	}
	add(len(c.New), "new finding", "new findings")
	add(len(c.Resolved), "resolved", "resolved")
	add(len(c.Regraded), "regraded", "regraded")
	add(len(c.Edited), "with changed code", "with changed code")
	add(len(c.Fields), "field changed", "fields changed")
	switch {
	case len(parts) > 0:
		return strings.Join(parts, ", ")
	case len(c.Files) == 0:
		return "no change"
	case len(c.Kept) > 0:
		return "same findings"
	}
	return "text changed"
}
