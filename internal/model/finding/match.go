package finding

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// drift is how far from its code a finding with the same title may be cited.
const drift = 3

// party is a finding of either result.
type party struct {
	Tracked
	index int
	words words
	// anchors and places have an entry for each piece of evidence. Only a last finding has anchors.
	anchors []anchor
	places  [][]place
	partner *party
}

func (p *party) citesLines() bool { return slices.ContainsFunc(p.anchors, anchor.citesLines) }

func (p *party) first() Evidence {
	if len(p.Evidence) == 0 {
		return Evidence{}
	}
	return p.Evidence[0]
}

// matcher pairs the findings of the last result with those of the new one. In doubt it leaves both unpaired, since
// an id that passed to another finding would take a person's verdict with it.
type matcher struct {
	last, now          []*party
	source, lastSource *tree
	revision           string
	// removed lists the files that only the last source has.
	removed func() []string
	// cited has the new findings' places, by path.
	cited map[string][]cited
}

type cited struct {
	place
	by      *party
	isFirst bool
}

func newMatcher(u Update) *matcher {
	m := &matcher{
		source: newTree(u.Source), lastSource: newTree(u.LastSource), revision: u.Origin.Revision,
		cited:   map[string][]cited{},
		removed: sync.OnceValue(func() []string { return removedFiles(u.LastSource, u.Source) }),
	}
	for i, f := range u.Last {
		last := &party{Tracked: f, index: i, words: wordsOf(f.Title), places: make([][]place, len(f.Evidence))}
		last.anchors = make([]anchor, len(f.Evidence))
		for n, e := range f.Evidence {
			if u.LastSource != nil && f.Revision == u.LastRevision {
				last.anchors[n] = anchorAt(m.lastSource.file(e.Path), e, exact)
			} else if u.Source != nil && len(f.Anchors) == len(f.Evidence) {
				last.anchors[n] = parseAnchor(f.Anchors[n])
			}
		}
		m.last = append(m.last, last)
	}
	for i, f := range u.Findings {
		now := &party{Tracked: Tracked{Finding: f}, index: i, words: wordsOf(f.Title)}
		now.places = make([][]place, len(f.Evidence))
		for n, e := range f.Evidence {
			file := m.source.file(e.Path)
			if s := file.spanOf(e); s.length() > 0 {
				now.places[n] = []place{{path: e.Path, file: file, span: s}}
				m.cited[e.Path] = append(m.cited[e.Path], cited{now.places[n][0], now, n == 0})
			}
		}
		m.now = append(m.now, now)
	}
	return m
}

func (m *matcher) match() {
	if len(m.last) == 0 {
		return
	}
	m.locateAll()
	pair(m.sameCodePairs())
	pair(m.nearbyPairs())
	m.matchWording()
}

// candidate is a pair that may be one finding.
type candidate struct {
	last, now *party
	score     float64
}

// likeness is that of two findings' titles, or negative if their rules tell them apart.
func likeness(last, now *party) float64 {
	alike := last.words.likeness(now.words)
	if last.Rule != "" && now.Rule != "" && fold(last.Rule) != fold(now.Rule) && alike < same {
		return -1
	}
	return alike
}

// sameCodePairs are those where a new finding cites the code of a last one.
func (m *matcher) sameCodePairs() []candidate {
	var pairs, tight []candidate
	// How many of the other result's findings each has at its very place, and how many of those are unresolved.
	others, unresolved := map[*party]int{}, map[*party]int{}
	m.eachCitation(func(last *party, i int) {
		for _, p := range last.places[i] {
			for _, c := range m.cited[p.path] {
				shared := min(p.to, c.to) - max(p.from, c.from)
				if shared <= 0 {
					continue
				}
				alike := likeness(last, c.by)
				if alike < 0 {
					continue
				}
				overlap := float64(shared) / float64(max(p.to, c.to)-min(p.from, c.from))
				pair := candidate{last, c.by, alike + overlap}
				if i == 0 && c.isFirst && !p.doubtful && (overlap >= 0.5 || p.from == c.from) {
					pair.score++
					tight = append(tight, pair)
					others[last]++
					others[c.by]++
					if last.State != Resolved {
						unresolved[c.by]++
					}
				}
				// Where the code leaves doubt, the titles must not.
				isPlain := !p.doubtful && shared == min(p.length(), c.length())
				if alike >= related && (isPlain || isDistinct(last, m.last) && isDistinct(c.by, m.now)) {
					pairs = append(pairs, pair)
				}
			}
		}
	})
	// A finding that is alone at its place, then and now, may be in wholly other words.
	for _, pair := range tight {
		last, now := pair.last, pair.now
		alone := others[last] == 1 && (others[now] == 1 || last.State != Resolved && unresolved[now] == 1)
		sameRule := last.Rule != "" && now.Rule != ""
		if alone && (sameRule || likeness(last, now) > 0 || strings.EqualFold(last.Severity, now.Severity)) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// nearbyPairs are those whose code was edited in place, or is now cited by a line close to it.
func (m *matcher) nearbyPairs() []candidate {
	var pairs []candidate
	m.eachCitation(func(last *party, i int) {
		if i > 0 || last.partner != nil {
			return
		}
		a, path := last.anchors[0], last.first().Path
		for _, c := range m.cited[path] {
			if !c.isFirst || c.by.partner != nil {
				continue
			}
			alike := likeness(last, c.by)
			isCopy := c.length() == a.length && c.file.hash(c.span)>>(64-a.bits) == a.code
			if alike >= related && !isCopy && (m.wasEdited(last, c) || m.hasDrifted(last, c)) {
				pairs = append(pairs, candidate{last, c.by, alike + float64(a.fit(c.file, c.span))})
			}
		}
	})
	return pairs
}

// wasEdited reports whether a new finding cites what has replaced the code of a last one. That lies
// between the same lines, as no other code does or did. Less will do if the titles leave no doubt.
func (m *matcher) wasEdited(last *party, c cited) bool {
	a, old := last.anchors[0], m.lastSource.file(last.first().Path)
	above, below := a.sides(c.file, c.span)
	fit := above + below
	isWholeFile := a.before+a.after == string(edge)+string(edge)
	isLikeInSize := max(a.length, c.length()) <= 2*min(a.length, c.length())
	isPlain := min(above, below) > 0 && isLikeInSize && (a.precision == exact || fit >= a.reach)
	switch {
	case len(last.places[0]) > 0 || fit < convincingFit && !isWholeFile:
		return false
	case !isPlain && !m.saySame(last, c.by):
		return false
	}
	if a.precision != exact {
		return a.standsAlone(c.file, c.span, fit) && fit > a.rival
	}
	return a.standsAlone(c.file, c.span, fit) && a.standsAlone(old, old.spanOf(last.first()), fit) && !m.wasElsewhere(c)
}

// hasDrifted reports whether a new finding says the same as a last one, and cites old lines next to its code.
func (m *matcher) hasDrifted(last *party, c cited) bool {
	isClose := slices.ContainsFunc(last.places[0], func(p place) bool {
		return p.path == c.path && max(p.from-c.to, c.from-p.to) < drift
	})
	return isClose && m.saySame(last, c.by) && (m.lastSource.source == nil || m.wasElsewhere(c))
}

// saySame reports whether two findings have similar titles, which no others of their results have.
func (m *matcher) saySame(last, now *party) bool {
	return likeness(last, now) >= similar && isDistinct(last, m.last) && isDistinct(now, m.now)
}

// isDistinct reports whether a finding's title tells it from all others of its result.
func isDistinct(p *party, all []*party) bool {
	return !slices.ContainsFunc(all, func(other *party) bool { return other != p && likeness(p, other) >= similar })
}

// wasElsewhere reports whether the last source is known to have had the code that a new finding cites.
func (m *matcher) wasElsewhere(c cited) bool {
	return len(anchorAt(c.file, c.by.first(), exact).locate(m.lastSource.file(c.path))) > 0
}

// pair takes the best candidates first. A finding that has two equally good ones takes neither.
func pair(candidates []candidate) {
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	torn := map[*party]bool{}
	isOpen := func(c candidate) bool {
		return c.last.partner == nil && c.now.partner == nil && !torn[c.last] && !torn[c.now]
	}
	for len(candidates) > 0 {
		n := 1
		for n < len(candidates) && candidates[n].score == candidates[0].score {
			n++
		}
		equals := slices.DeleteFunc(slices.Clone(candidates[:n]), func(c candidate) bool { return !isOpen(c) })
		candidates = candidates[n:]
		// Findings that repeat each other are no choice.
		choice := map[*party]string{}
		for _, c := range equals {
			for p, other := range map[*party]string{c.last: c.now.key(), c.now: c.last.key()} {
				torn[p] = torn[p] || choice[p] != "" && choice[p] != other
				choice[p] = other
			}
		}
		for _, c := range equals {
			if isOpen(c) {
				c.last.partner, c.now.partner = c.now, c.last
			}
		}
	}
}
