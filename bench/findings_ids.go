package main

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/drover-cli/drover/internal/model/finding"
)

const (
	// weeksInMonth errs on the long side.
	weeksInMonth = 5
	// samples is how often each month is cited afresh.
	samples = 4
	// citedEach is how many findings a month's first result has at most, and a file of it.
	citedEach, citedInFile = 400, 20
	// shortestCited leaves out lines such as "}" and "else:", which no finding is about.
	shortestCited = 10
)

// idCounts is what became of findings' ids.
type idCounts struct{ survived, kept, taken, strayed, followed, lapsed int }

// findingIDs cites random lines of the files that a month changes, all under one title, so that wording cannot help.
// A month later it cites nine in ten of those that git's own diff says have survived, and as many other lines again.
func findingIDs(r *rig) {
	var exact, coarse idCounts
	for _, h := range r.histories(r.months*weeksInMonth + 1) {
		random := rand.New(rand.NewPCG(1, 1))
		var own idCounts
		for week := weeksInMonth; week < len(h.commits); week += weeksInMonth {
			m := h.month(h.commits[week-weeksInMonth], h.commits[week])
			for range samples {
				m.cite(random)
				m.track(false, &own, &exact)
				m.track(true, &coarse)
			}
		}
		r.note(h.name+": ids kept", fmt.Sprintf("%s of %s", count(own.kept), count(own.survived)))
	}
	for i, c := range []idCounts{exact, coarse} {
		what := []string{"commits", "sources in no commit"}[i]
		share := 100 * float64(c.kept) / float64(max(c.survived, 1))
		r.row(what+": surviving findings that keep their id", fmt.Sprintf("%.2f%% of %s", share, count(c.survived)),
			atLeast(share, 99, "%"))
		r.row(what+": surviving findings that take another's id, or lose theirs to one", count(c.taken),
			atMost(float64(c.taken), 0, ""))
		r.row(what+": ids of removed lines that pass to other code", count(c.strayed), atMost(float64(c.strayed), 0, ""))
		r.note(what+": kept ids whose verdict would lapse", count(c.lapsed))
		r.note(what+": ids that follow an edit or a move, which git shows as a removal", count(c.followed))
	}
}

// month is two versions of the files that differ between two commits.
type month struct {
	before, after fs.FS
	// files are by their earlier path, and added are the paths that are new.
	files map[string]*changedFile
	added []string

	last, now []finding.Finding
	// successor maps the position of each last finding that is cited again to its new position.
	successor map[int]int
}

// changedFile is a file as git's diff sees it. Its path is empty if it was removed.
type changedFile struct {
	path  string
	hunks []hunk
}

// hunk replaces the lines from one number up to another.
type hunk struct{ from, to, newFrom, newTo int }

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

func (h history) month(from, to string) *month {
	m := &month{before: h.unpack(from, "before"), after: h.unpack(to, "after"), files: map[string]*changedFile{}}
	var file *changedFile
	old, inHeader := "", false
	diff := h.git("-c", "core.quotePath=false", "diff", "-M", "-U0", "-w", "--histogram", "--no-prefix", from, to)
	for line := range strings.Lines(diff) {
		name := strings.TrimPrefix(strings.TrimSpace(line[min(4, len(line)):]), os.DevNull)
		switch parts := hunkHeader.FindStringSubmatch(line); {
		case strings.HasPrefix(line, "diff --git "):
			inHeader = true
		case inHeader && strings.HasPrefix(line, "rename from "):
			old = strings.TrimSpace(strings.TrimPrefix(line, "rename from "))
		case inHeader && strings.HasPrefix(line, "rename to "):
			m.files[old] = &changedFile{path: strings.TrimSpace(strings.TrimPrefix(line, "rename to "))}
		case inHeader && strings.HasPrefix(line, "--- "):
			old = name
		case inHeader && strings.HasPrefix(line, "+++ "):
			file, inHeader = &changedFile{path: name}, false
			if old == "" {
				m.added = append(m.added, name)
			} else {
				m.files[old] = file
			}
		case parts != nil:
			var k hunk
			k.from, k.to = hunkRange(parts[1], parts[2])
			k.newFrom, k.newTo = hunkRange(parts[3], parts[4])
			file.hunks = append(file.hunks, k)
		}
	}
	return m
}

func hunkRange(first, length string) (from, to int) {
	from = must(strconv.Atoi(first))
	switch length {
	case "":
		return from, from + 1
	case "0":
		return from + 1, from + 1
	}
	return from, from + must(strconv.Atoi(length))
}

func (h history) unpack(commit, name string) fs.FS {
	dir := h.path("months", name)
	check(os.RemoveAll(dir))
	check(os.MkdirAll(dir, 0o755))
	h.git("archive", "--output", dir+".tar", commit)
	start(h.command("tar", "-xf", dir+".tar", "-C", dir)).wait(0)
	return os.DirFS(dir)
}

// survivor is where git says that cited lines are now, if they are all there, and together.
func (m *month) survivor(e finding.Evidence) (finding.Evidence, bool) {
	file := m.files[e.Path]
	shift := 0
	for _, k := range file.hunks {
		if k.from <= e.Last() && k.to > e.Line {
			return e, false
		}
		if k.to <= e.Line {
			shift = k.newTo - k.to
		}
	}
	return finding.Evidence{Path: file.path, Line: e.Line + shift, EndLine: e.Last() + shift}, file.path != ""
}

func (m *month) survives(e finding.Evidence) bool {
	_, survives := m.survivor(e)
	return survives
}

func (m *month) cite(random *rand.Rand) {
	claim := func(e finding.Evidence) finding.Finding {
		return finding.Finding{Title: "Uses a deprecated API", Severity: "medium", Evidence: []finding.Evidence{e}}
	}
	m.last, m.now, m.successor = nil, nil, map[int]int{}
	// taken has the surviving lines of the last findings. Another finding there would be the same one.
	taken := map[finding.Evidence]bool{}
	for i, e := range sample(random, m.before, slices.Sorted(maps.Keys(m.files)), map[finding.Evidence]bool{}) {
		m.last = append(m.last, claim(e))
		for line := e.Line; line <= e.Last(); line++ {
			if at, survives := m.survivor(finding.Evidence{Path: e.Path, Line: line}); survives {
				taken[finding.Evidence{Path: at.Path, Line: at.Line}] = true
			}
		}
		if at, survives := m.survivor(e); survives && random.IntN(10) > 0 {
			m.successor[i] = len(m.now)
			m.now = append(m.now, claim(at))
		}
	}
	paths := slices.Clone(m.added)
	for _, file := range m.files {
		paths = append(paths, file.path)
	}
	slices.Sort(paths)
	for _, e := range sample(random, m.after, paths, taken) {
		m.now = append(m.now, claim(e))
	}
}

// sample picks places of one to three lines that have no taken line, and takes theirs.
func sample(random *rand.Rand, source fs.FS, paths []string, taken map[finding.Evidence]bool) []finding.Evidence {
	var places []finding.Evidence
	for _, n := range random.Perm(len(paths)) {
		lines := linesOf(source, paths[n])
		for try := 0; try < citedInFile && len(places) < citedEach && len(lines) > 0; try++ {
			e := finding.Evidence{Path: paths[n], Line: 1 + random.IntN(len(lines))}
			e.EndLine = min(len(lines), e.Line+max(0, random.IntN(5)-2))
			isFree := len(strings.TrimSpace(lines[e.Line-1])) >= shortestCited
			for line := e.Line; line <= e.EndLine; line++ {
				isFree = isFree && !taken[finding.Evidence{Path: e.Path, Line: line}]
			}
			for line := e.Line; line <= e.EndLine && isFree; line++ {
				taken[finding.Evidence{Path: e.Path, Line: line}] = true
			}
			if isFree {
				places = append(places, e)
			}
		}
	}
	return places
}

func linesOf(source fs.FS, name string) []string {
	data, err := fs.ReadFile(source, name)
	if err != nil || !utf8.Valid(data) {
		return nil
	}
	return slices.Collect(strings.Lines(string(data)))
}

// track follows the findings as drover does: through the earlier source, or through stored anchors alone.
func (m *month) track(stored bool, counts ...*idCounts) {
	covers := func(string) bool { return true }
	first := finding.Update{
		Origin: finding.Origin{Revision: "before"}, Findings: m.last, Source: m.before, Anchor: stored, Covers: covers,
	}
	last := first.Track().Join(first.Origin, m.last)
	second := finding.Update{
		Origin: finding.Origin{Revision: "after"}, Findings: m.now, Source: m.after, Covers: covers,
		Last: last, LastRevision: "before", LastSource: m.before,
	}
	if stored {
		second.LastSource = nil
	}
	now := second.Track().Listed
	for _, c := range counts {
		c.survived += len(m.successor)
		for i, f := range last {
			j := slices.IndexFunc(now, func(record finding.Record) bool { return record.ID == f.ID })
			switch successor, cited := m.successor[i]; {
			case j < 0:
			case cited && j == successor:
				c.kept++
				if now[j].CodeChanged != "" {
					c.lapsed++
				}
			case j >= len(m.successor) && m.became(f.Evidence[0], m.now[j].Evidence[0]):
				c.followed++
			case j < len(m.successor) || m.survives(f.Evidence[0]):
				c.taken++
			default:
				c.strayed++
			}
		}
	}
}

// became reports whether lines that git shows as changed are plainly others that it shows
// as added: those that replace them in the same hunk, or the same text in another place.
func (m *month) became(was, is finding.Evidence) bool {
	if m.survives(was) {
		return false
	}
	replaces := m.files[was.Path].path == is.Path && slices.ContainsFunc(m.files[was.Path].hunks, func(k hunk) bool {
		return k.from <= was.Last() && k.to > was.Line && k.newFrom <= is.Last() && k.newTo > is.Line
	})
	isAdded := slices.Contains(m.added, is.Path)
	for _, file := range m.files {
		isAdded = isAdded || file.path == is.Path && slices.ContainsFunc(file.hunks, func(k hunk) bool {
			return k.newFrom <= is.Last() && k.newTo > is.Line
		})
	}
	text := func(source fs.FS, e finding.Evidence) string {
		return strings.Join(strings.Fields(strings.Join(linesOf(source, e.Path)[e.Line-1:e.Last()], "")), "")
	}
	old, now := text(m.before, was), text(m.after, is)
	return replaces || isAdded && (strings.Contains(old, now) || strings.Contains(now, old))
}
