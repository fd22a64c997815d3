package finding

import (
	"cmp"
	"slices"
)

// matchWording pairs the last findings whose code cannot be followed: they cite no lines, or their source is gone.
func (m *matcher) matchWording() {
	type group struct{ last, now []*party }
	byPath := map[string]*group{}
	for _, last := range m.last {
		// One whose code was seen to go has no anchors, and its title alone does not bring it back.
		isGone := last.State == Resolved && last.first().Line > 0
		if last.partner != nil || last.citesLines() || isGone {
			continue
		}
		path := last.first().Path
		byPath[path] = cmp.Or(byPath[path], &group{})
		byPath[path].last = append(byPath[path].last, last)
	}
	for _, now := range m.now {
		if g := byPath[now.first().Path]; g != nil && now.partner == nil {
			g.now = append(g.now, now)
		}
	}
	for _, g := range byPath {
		pairInOrder(g.last, g.now)
		pair(m.wordingPairs(g.last, g.now))
	}
}

// pairInOrder pairs findings that say and quote the same, if there are as many as before.
func pairInOrder(last, now []*party) {
	group := func(parties []*party) map[[3]string][]*party {
		slices.SortStableFunc(parties, func(a, b *party) int {
			return cmp.Or(a.first().Page-b.first().Page, a.first().Line-b.first().Line)
		})
		groups := map[[3]string][]*party{}
		for _, p := range parties {
			said := [3]string{p.Title, p.Rule, p.first().Quote}
			groups[said] = append(groups[said], p)
		}
		return groups
	}
	after := group(now)
	for said, before := range group(last) {
		if len(after[said]) != len(before) {
			continue
		}
		for i, p := range before {
			p.partner, after[said][i].partner = after[said][i], p
		}
	}
}

func (m *matcher) wordingPairs(lasts, nows []*party) []candidate {
	var pairs []candidate
	isPaired := func(p *party) bool { return p.partner != nil }
	nows = slices.DeleteFunc(nows, isPaired)
	for _, last := range slices.DeleteFunc(lasts, isPaired) {
		was := last.first()
		for _, now := range nows {
			alike, is := likeness(last, now), now.first()
			samePlace := was.Line+was.Page > 0 && was.Line == is.Line && was.Page == is.Page
			otherQuote := was.Quote != "" && is.Quote != "" && !samePlace
			switch {
			case alike < 0:
			case now.sharesQuote(was.Quote):
				pairs = append(pairs, candidate{last, now, alike + 2})
			case samePlace && (alike >= related || was.Line > 0 && last.Revision == m.revision):
				pairs = append(pairs, candidate{last, now, alike + 1})
			case alike >= similar && !otherQuote:
				pairs = append(pairs, candidate{last, now, alike})
			}
		}
	}
	return pairs
}
