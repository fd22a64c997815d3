package finding

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
)

// State is where a finding stands.
type State string

// The states.
const (
	New       State = "new"
	Open      State = "open"
	Resolved  State = "resolved"
	Dismissed State = "dismissed"
)

// Tracking is what a result's provenance records of its findings.
type Tracking struct {
	// Listed has a record for each finding of the summary.
	Listed []Record `json:"listed"`
	// Earlier are the findings of earlier results that the summary lacks.
	Earlier []Earlier `json:"earlier,omitempty"`
}

// Record is what follows a finding from one result to the next.
type Record struct {
	ID string `json:"id"`
	// Key is a digest of the title and the places, which finds the finding in a summary that a person has edited.
	Key   string `json:"key,omitempty"`
	State State  `json:"state"`
	// CodeChanged is the start of the revision at which its cited code last changed, if it ever has.
	CodeChanged string `json:"code_changed,omitempty"`
	// Anchors has one for each piece of evidence, if the source is in no commit.
	Anchors []string `json:"anchors,omitempty"`
}

// Earlier is a finding that only the provenance still has. It has no quotations.
type Earlier struct {
	Record
	Title    string     `json:"title"`
	Severity string     `json:"severity,omitempty"`
	Rule     string     `json:"rule,omitempty"`
	Evidence []Evidence `json:"evidence,omitempty"`
	// Revision is the one that its evidence is in.
	Revision string `json:"revision"`
}

// Tracked is a finding with its record.
type Tracked struct {
	Finding
	Record
	// Revision is the one that its evidence is in.
	Revision string
	// Listed says that the result's own summary has it.
	Listed bool
}

// Origin is the result that a finding is part of.
type Origin struct{ Identity, Method, Revision string }

// Join gives a result's findings their records, and adds the earlier ones. A finding with
// no record, as those of a result from before tracking, is open, and its id follows from what it says.
func (t *Tracking) Join(origin Origin, findings []Finding) []Tracked {
	if t == nil {
		t = &Tracking{}
	}
	all := make([]Tracked, len(findings), len(findings)+len(t.Earlier))
	intact := len(findings) == len(t.Listed)
	for i, f := range findings {
		all[i] = Tracked{Finding: f, Record: Record{Key: f.key(), State: Open}, Revision: origin.Revision, Listed: true}
		intact = intact && t.Listed[i].Key == all[i].Key
	}
	if intact {
		for i := range findings {
			all[i].Record = t.Listed[i]
		}
	} else {
		t.joinByKey(all)
	}
	for _, e := range t.Earlier {
		f := Finding{Title: e.Title, Severity: e.Severity, Rule: e.Rule, Evidence: e.Evidence}
		all = append(all, Tracked{Finding: f, Record: e.Record, Revision: e.Revision})
	}
	if !intact {
		giveIDs(origin, all)
	}
	return all
}

func (t *Tracking) joinByKey(all []Tracked) {
	positions := map[string][]int{}
	for i, record := range t.Listed {
		positions[record.Key] = append(positions[record.Key], i)
	}
	taken := make([]bool, len(t.Listed))
	for i := range all {
		if at := positions[all[i].Key]; len(at) > 0 {
			positions[all[i].Key] = at[1:]
			all[i].Record, taken[at[0]] = t.Listed[at[0]], true
		}
	}
	// One that was reworded by hand still stands in its old position.
	for i := range all {
		if len(all) == len(t.Listed) && all[i].ID == "" && !taken[i] {
			all[i].Record = t.Listed[i]
		}
	}
}

// giveIDs gives one to each finding that has none. They depend on the revision, so none is ever given twice.
func giveIDs(origin Origin, all []Tracked) {
	const idBytes = 6
	taken := make(map[string]bool, len(all))
	for _, f := range all {
		taken[f.ID] = true
	}
	repeats := map[string]int{}
	for i := range all {
		f := &all[i]
		for f.ID == "" {
			id := digest(idBytes, origin.Identity, origin.Method, origin.Revision, f.Key, strconv.Itoa(repeats[f.Key]))
			repeats[f.Key]++
			if !taken[id] {
				f.ID, taken[id] = id, true
			}
		}
	}
}

// key must never change, since the ids of results from before tracking follow from it.
func (f Finding) key() string {
	const keyBytes = 6
	parts := []string{f.Title}
	if len(f.Evidence) > 0 {
		parts = append(parts, f.Evidence[0].Path, strconv.Itoa(f.Evidence[0].Line))
	}
	return digest(keyBytes, parts...)
}

func digest(bytes int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:bytes])
}
