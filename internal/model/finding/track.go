package finding

import (
	"io/fs"
	"slices"
	"strings"
)

// mostResolved bounds the resolved findings that a result remembers. Git's history has the older ones.
const mostResolved = 500

// Update is a target's new result beside its last one.
type Update struct {
	Origin   Origin
	Findings []Finding
	Source   fs.FS
	// Anchor has anchors recorded, since the next update will not be able to read this source.
	Anchor bool
	// Covers reports whether the result would have had a finding in that file. The path may be empty.
	Covers func(path string) bool

	Last         []Tracked
	LastRevision string
	// LastSource is nil if it cannot be had.
	LastSource fs.FS
}

// Track gives each finding of the new result the record of the last one's that it is, or else a new one.
func (u Update) Track() *Tracking {
	m := newMatcher(u)
	m.match()
	all := make([]Tracked, len(u.Findings))
	for j, f := range u.Findings {
		all[j] = Tracked{Finding: f, Record: Record{State: New}}
		if last := m.now[j].partner; last != nil {
			all[j].Record = Record{ID: last.ID, State: Open, CodeChanged: last.CodeChanged}
			if last.State == Resolved {
				all[j].State = New
			}
			if !m.sameCode(last, f) {
				all[j].CodeChanged = shortRevision(u.Origin.Revision)
			}
		}
		all[j].Key = f.key()
		all[j].Anchors = u.anchors(m.source, f.Evidence)
	}
	all = append(all, u.Last...) // so that their ids count as taken
	giveIDs(u.Origin, all)
	tracking := &Tracking{Listed: make([]Record, len(u.Findings))}
	for j := range u.Findings {
		tracking.Listed[j] = all[j].Record
	}
	resolved := 0
	for _, last := range m.last {
		if last.partner != nil {
			continue
		}
		earlier := u.carry(m, last)
		if earlier.State == Resolved {
			resolved++
		}
		if earlier.State != Resolved || resolved <= mostResolved {
			tracking.Earlier = append(tracking.Earlier, earlier)
		}
	}
	return tracking
}

// carry keeps a finding that the new result lacks. Its evidence follows its code, so that a later result which has it
// again gives it the same id and verdict.
func (u Update) carry(m *matcher, last *party) Earlier {
	e := Earlier{
		Record: Record{ID: last.ID, State: Open, CodeChanged: last.CodeChanged, Anchors: last.Anchors},
		Title:  last.Title, Severity: last.Severity, Rule: last.Rule, Revision: last.Revision,
		Evidence: slices.Clone(last.Evidence),
	}
	covered := u.Covers("")
	for i := range e.Evidence {
		e.Evidence[i].Quote = ""
		covered = covered && u.Covers(e.Evidence[i].Path)
	}
	if covered || last.State == Resolved {
		e.State = Resolved
	}
	switch {
	case m.sameCode(last, Finding{}):
		for i, places := range last.places {
			if len(places) > 0 {
				e.Evidence[i] = places[0].evidence()
			}
		}
		e.Revision = u.Origin.Revision
		e.Anchors = u.anchors(m.source, e.Evidence)
	case covered && last.citesLines():
		e.Anchors = nil
	case e.State == Open && e.Anchors == nil:
		// Its file is out of sight, and by the time that it is back nobody will fetch this revision.
		u.Anchor = u.LastSource != nil && last.Revision == u.LastRevision
		e.Anchors = u.anchors(m.lastSource, e.Evidence)
	}
	return e
}

func (u Update) anchors(source *tree, evidence []Evidence) []string {
	if !u.Anchor {
		return nil
	}
	var anchors []string
	for _, e := range evidence {
		anchors = append(anchors, anchorAt(source.file(e.Path), e, coarse).stored())
	}
	return anchors
}

// sameCode reports whether all that a finding cited is still there, given the finding that it is now.
func (m *matcher) sameCode(last *party, now Finding) bool {
	if last.Revision == m.revision {
		return true
	}
	for i, e := range last.Evidence {
		a := last.anchors[i]
		var kept bool
		switch {
		case a.citesLines():
			// Only a finding there confirms a doubtful place.
			kept = slices.ContainsFunc(last.places[i], func(p place) bool { return !p.doubtful || last.partner != nil })
		case e.Note != "" || now.sharesQuote(e.Quote):
			kept = true
		case a != anchor{}:
			kept = anchorAt(m.source.file(e.Path), e, a.precision) == a
		}
		if !kept {
			return false
		}
	}
	return true
}

func shortRevision(revision string) string {
	revision = strings.TrimPrefix(revision, "sha256:")
	return revision[:min(len(revision), 12)]
}

// Changes are how the findings of two versions of a result differ.
type Changes struct {
	// New and Kept are the later version's. Those that it has resolved are in neither.
	New, Kept []Tracked
	// Resolved are the earlier version's.
	Resolved []Tracked
	// Was maps the id of each that is kept to the finding that it was.
	Was map[string]*Tracked
}

// Compare pairs the findings of two versions by id. If either is from before tracking, their ids may be unrelated, and
// byWording pairs the rest as well as can be done without their sources.
func Compare(before, after []Tracked, byWording bool) Changes {
	c := Changes{Kept: make([]Tracked, 0, len(after)), Was: make(map[string]*Tracked, len(before))}
	states := make(map[string]State, len(after))
	for _, f := range after {
		states[f.ID] = f.State
	}
	var unknown []Tracked
	for i, f := range before {
		switch state, known := states[f.ID]; {
		case f.State == Resolved:
		case state == Resolved || !known && !byWording:
			c.Resolved = append(c.Resolved, f)
		case known:
			c.Was[f.ID] = &before[i]
		default:
			unknown = append(unknown, f)
		}
	}
	if len(unknown) > 0 {
		c.pairByWording(unknown, after)
	}
	for _, f := range after {
		if c.Was[f.ID] != nil {
			c.Kept = append(c.Kept, f)
		} else if f.State != Resolved {
			c.New = append(c.New, f)
		}
	}
	return c
}

func (c *Changes) pairByWording(before, after []Tracked) {
	u := Update{Last: before}
	var ids []string
	for _, f := range after {
		if c.Was[f.ID] == nil && f.State != Resolved {
			u.Findings = append(u.Findings, f.Finding)
			u.Origin.Revision = f.Revision
			ids = append(ids, f.ID)
		}
	}
	m := newMatcher(u)
	m.matchWording()
	for _, last := range m.last {
		if last.partner == nil {
			c.Resolved = append(c.Resolved, last.Tracked)
		} else {
			c.Was[ids[last.partner.index]] = &last.Tracked
		}
	}
}
