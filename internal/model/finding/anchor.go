package finding

import (
	"fmt"
	"slices"
)

// precision is how much an anchor says: the bits of its code's hash, and the lines of context on either side.
type precision struct{ bits, reach int }

var (
	// exact anchors never leave memory, since a whole hash of a short line would confirm a guess at it.
	exact = precision{bits: 64, reach: 100}
	// coarse anchors are stored, for a source that cannot be had again. One guess in 4,096 fits.
	coarse = precision{bits: 12, reach: 6}
)

// anchor recognises cited code in another version of the source. The zero anchor recognises nothing.
type anchor struct {
	precision
	code uint64
	// length is 0 if the whole file is cited.
	length int
	// before and after have a symbol for each line of context, nearest first.
	before, after string
	// The file had this code copies times, of which this was number ordinal.
	copies, ordinal int
	// rival is the best fit of any other copy. A place that fits no better may be that copy.
	rival int
}

func (a anchor) citesLines() bool { return a.length > 0 }

func anchorAt(f *file, e Evidence, p precision) anchor {
	s := f.spanOf(e)
	switch {
	case f == nil || e.Line > 0 && s.length() == 0:
		return anchor{}
	case e.Line < 1:
		return anchor{precision: p, code: f.hash(span{0, len(f.lines)}) >> (64 - p.bits)}
	}
	a := anchor{
		precision: p, code: f.hash(s) >> (64 - p.bits), length: s.length(), rival: -1,
		before: f.context(s.from-1, -1, p), after: f.context(s.to, 1, p),
	}
	copies := f.find(a.length, a.code, a.bits)
	a.copies, a.ordinal = len(copies), slices.Index(copies, s)
	for _, other := range copies {
		if other != s {
			a.rival = max(a.rival, a.fit(f, other))
		}
	}
	return a
}

// sides counts the lines above and below a span that are the anchor's context.
func (a anchor) sides(f *file, s span) (above, below int) {
	return f.agreement(a.before, s.from-1, -1, a.precision), f.agreement(a.after, s.to, 1, a.precision)
}

func (a anchor) fit(f *file, s span) int {
	above, below := a.sides(f, s)
	return above + below
}

// standsAlone reports whether no lines of a file, away from a span, lie in as much of the anchor's context as fit.
func (a anchor) standsAlone(f *file, s span, fit int) bool {
	for from := 0; f != nil && from+s.length() <= len(f.lines); from++ {
		if from != s.from && a.fit(f, span{from, from + s.length()}) >= fit {
			return false
		}
	}
	return true
}

// locate returns where a version of the anchor's own file has its code. Several places fit equally well.
func (a anchor) locate(f *file) []span {
	places, _ := a.search(f)
	return places
}

// search is locate, and also reports whether what it found may be another copy.
func (a anchor) search(f *file) (places []span, doubtful bool) {
	copies := f.find(a.length, a.code, a.bits)
	var best []span
	bestFit := -1
	for _, s := range copies {
		switch fit := a.fit(f, s); {
		case fit > bestFit:
			best, bestFit = []span{s}, fit
		case fit == bestFit:
			best = append(best, s)
		}
	}
	above := func(s span) int { return f.agreement(a.before, s.from-1, -1, a.precision) }
	// Copies that each have another side of the context may have changed places.
	isSplit := slices.ContainsFunc(best, func(s span) bool { return above(s) != above(best[0]) })
	inOrder := len(copies) == a.copies && !isSplit
	switch {
	case inOrder && slices.Contains(best, copies[a.ordinal]):
		return copies[a.ordinal : a.ordinal+1], false
	case bestFit > a.rival:
		// When a copy is removed, its neighbour inherits one side of its context.
		isHeir := len(copies) < a.copies && (above(best[0]) == 0 || above(best[0]) == bestFit)
		return best, isHeir || len(best) > 1
	case inOrder && a.fit(f, copies[a.ordinal]) > 0:
		return copies[a.ordinal : a.ordinal+1], false
	}
	return nil, false
}

const anchorFormat = "%x %d %s %s %d %d %d"

// stored spells a coarse anchor.
func (a anchor) stored() string {
	switch {
	case a == anchor{}:
		return ""
	case !a.citesLines():
		return fmt.Sprintf("%x", a.code)
	}
	return fmt.Sprintf(anchorFormat, a.code, a.length, a.before, a.after, a.copies, a.ordinal, a.rival)
}

func parseAnchor(stored string) anchor {
	a := anchor{precision: coarse}
	n, err := fmt.Sscanf(stored, anchorFormat, &a.code, &a.length, &a.before, &a.after, &a.copies, &a.ordinal, &a.rival)
	if n == 1 || err == nil && a.length > 0 && a.ordinal >= 0 && a.ordinal < a.copies {
		return a
	}
	return anchor{}
}
