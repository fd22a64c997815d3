package finding

import (
	"cmp"
	"io/fs"
	"slices"
)

const (
	// convincingFit is how many lines of context show that code has moved to another file.
	convincingFit = 3
	// distinctSize is the length from which code that was unique, and still is, needs no context in another file.
	distinctSize = 16
)

// place is lines of the new source.
type place struct {
	path string
	file *file
	span
	// fit is how much context agrees. A doubtful place may hold the same code by chance.
	fit      int
	doubtful bool
}

func (p place) evidence() Evidence {
	e := Evidence{Path: p.path, Line: p.file.lines[p.from]}
	if p.length() > 1 {
		e.EndLine = p.file.lines[p.to-1]
	}
	return e
}

// size counts the characters that are not white space.
func (p place) size() (size int) {
	for _, n := range p.file.sizes[p.from:p.to] {
		size += n
	}
	return size
}

// locateAll finds where the code of each last finding is now.
func (m *matcher) locateAll() {
	m.eachCitation(func(last *party, i int) {
		path, a := last.Evidence[i].Path, last.anchors[i]
		f := m.source.file(path)
		spans, doubtful := a.search(f)
		for _, s := range spans {
			p := place{path: path, file: f, span: s, fit: a.fit(f, s)}
			// A coarse hash with no context fits some line of any long file, but hardly the only one that is cited.
			isOnlyCited := len(m.cited[path]) == 1 && m.cited[path][0].span == s
			p.doubtful = doubtful || p.fit == 0 && a.precision != exact && !isOnlyCited
			last.places[i] = append(last.places[i], p)
		}
	})
	m.settleClaims()
	arrivals := m.arrivals()
	m.eachCitation(func(last *party, i int) {
		if len(last.places[i]) == 0 {
			last.places[i] = m.movedTo(last.Evidence[i].Path, last.anchors[i], arrivals)
		}
	})
	m.settleClaims()
}

func (m *matcher) eachCitation(visit func(last *party, i int)) {
	for _, last := range m.last {
		for i, a := range last.anchors {
			if a.citesLines() {
				visit(last, i)
			}
		}
	}
}

// settleClaims leaves a place that several copies of some code have claimed to the one that it fits best.
func (m *matcher) settleClaims() {
	type spot struct {
		path string
		span
		precision
	}
	best := map[spot]int{}
	m.eachCitation(func(last *party, i int) {
		for _, p := range last.places[i] {
			at := spot{p.path, p.span, last.anchors[i].precision}
			best[at] = max(best[at], p.fit)
		}
	})
	m.eachCitation(func(last *party, i int) {
		last.places[i] = slices.DeleteFunc(last.places[i], func(p place) bool {
			return p.fit < best[spot{p.path, p.span, last.anchors[i].precision}]
		})
	})
}

// arrival is code that a new finding cites, and that its file is not known to have had before.
type arrival struct {
	place
	anchor anchor
}

// arrivals are keyed by the coarse part of their hash.
func (m *matcher) arrivals() map[uint64][]arrival {
	all := map[uint64][]arrival{}
	for _, now := range m.now {
		for i, places := range now.places {
			if len(places) == 0 {
				continue
			}
			p := places[0]
			a := anchorAt(p.file, now.Evidence[i], exact)
			if len(a.locate(m.lastSource.file(p.path))) == 0 {
				key := a.code >> (exact.bits - coarse.bits)
				all[key] = append(all[key], arrival{p, a})
			}
		}
	}
	return all
}

// movedTo finds the other file that code has moved to.
func (m *matcher) movedTo(from string, a anchor, arrivals map[uint64][]arrival) []place {
	var found []place
	for _, to := range arrivals[a.code>>(a.bits-coarse.bits)] {
		sameCode := to.length() == a.length && to.anchor.code>>(exact.bits-a.bits) == a.code
		if !sameCode || to.path == from || !slices.Contains(a.locate(to.file), to.span) {
			continue
		}
		p := to.place
		p.fit = a.fit(p.file, p.span)
		p.doubtful = p.fit == 0 && p.size() < distinctSize || p.fit < convincingFit && a.precision != exact
		isUnique := a.copies == 1 && to.anchor.copies == 1
		known := slices.ContainsFunc(found, func(q place) bool { return q.path == p.path && q.span == p.span })
		if !known && (isUnique || p.fit >= convincingFit) && !m.hasOtherOrigin(to, from, p.fit) {
			found = append(found, p)
		}
	}
	slices.SortStableFunc(found, func(a, b place) int { return cmp.Compare(b.fit, a.fit) })
	return slices.DeleteFunc(slices.Clone(found), func(p place) bool { return p.fit < found[0].fit })
}

// hasOtherOrigin reports whether code may as well have arrived from another file, which has been removed.
func (m *matcher) hasOtherOrigin(to arrival, from string, fit int) bool {
	return slices.ContainsFunc(m.removed(), func(path string) bool {
		old := m.lastSource.file(path)
		return path != from && slices.ContainsFunc(to.anchor.locate(old), func(s span) bool {
			return to.anchor.fit(old, s) >= fit
		})
	})
}

// removedFiles lists those that only the last source has.
func removedFiles(last, now fs.FS) (paths []string) {
	if last == nil {
		return nil
	}
	// A folder that cannot be read has no files to compare.
	_ = fs.WalkDir(last, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if _, err := fs.Stat(now, path); err != nil {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths
}
