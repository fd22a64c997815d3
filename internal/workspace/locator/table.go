package locator

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	delimiters    = ",;\t|"
	maxTitleLines = 20
)

// header is the line of a table that names its columns.
type header struct {
	line
	comma   rune
	columns []string // in lower case
}

// findHeader looks for a line that names a source column, before any line that
// is a target. What stands above it is a title.
func (b *builder) findHeader(text string) (header, bool) {
	var titles []line
	for l := range lines(text) {
		raw, _, _ := strings.Cut(text[l.offset:], "\n")
		head := parseHeader(l, raw)
		// A column of row numbers is often headed "#".
		if l.ignored() && (len(head.columns) == 0 || head.columns[0] != "#") {
			continue
		}
		_, err := b.options.resolve(l.source(), b.options.Kind)
		isTarget := err == nil
		if head.columns == nil {
			if isTarget || len(titles) == maxTitleLines {
				break
			}
			titles = append(titles, l)
			continue
		}
		if isTarget {
			const advice = "write ./%[1]s for the path, or remove the header"
			b.fail(l.number, fmt.Errorf("%q is both a header and a path: "+advice, l.text))
		}
		for _, title := range titles {
			if head.holdsTarget(title, b.options) {
				b.fail(title.number, errors.New("a target stands above the header: move the header to the top"))
			} else {
				b.note(title.number, "skipped as a title above the header")
			}
		}
		return head, true
	}
	return header{}, false
}

// parseHeader splits a line at the delimiter that gives the most columns with a source among them.
func parseHeader(l line, raw string) header {
	head := header{line: l}
	for _, comma := range delimiters {
		cells, _ := newCSV(raw, comma).Read()
		for i, cell := range cells {
			cells[i] = strings.ToLower(trim(cell))
		}
		if len(cells) > len(head.columns) && sourceFieldOf(cells) != "" {
			head.comma = comma
			head.columns = cells
		}
	}
	return head
}

func (h header) holdsTarget(l line, o Options) bool {
	cells, _ := newCSV(l.text, h.comma).Read()
	column := slices.Index(h.columns, sourceFieldOf(h.columns))
	if column >= len(cells) {
		return false
	}
	_, err := o.resolve(trim(cells[column]), o.Kind)
	return err == nil && trim(cells[column]) != ""
}

func newCSV(text string, comma rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = comma
	reader.FieldsPerRecord = -1
	reader.ReuseRecord = true
	reader.TrimLeadingSpace = comma != '\t'
	return reader
}

func (b *builder) readTable(text string, head header) {
	b.checkColumns(head)
	_, body, _ := strings.Cut(text[head.offset:], "\n")
	reader := newCSV(body, head.comma)
	reader.Comment = '#'
	sourceField := sourceFieldOf(head.columns)
	if head.columns[0] != sourceField {
		// There the "#" could also start a value, such as a ticket number.
		for l := range lines(body) {
			if strings.HasPrefix(l.text, "#") && head.holdsTarget(l, b.options) {
				b.note(head.number+l.number, "skipped as a comment: if it is not one, put its first cell in quotes")
			}
		}
	}
	for b.count <= MaxTargets {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			const advice = "put the whole cell in quotes, and double each quote inside it"
			b.fail(head.number+malformed.StartLine, fmt.Errorf("%w: %s", malformed.Err, advice))
			continue
		}
		row, _ := reader.FieldPos(0)
		for i, cell := range cells {
			cells[i] = trim(cell)
		}
		blank := !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
		comment := isComment(cells[0]) && (len(cells) == 1 || head.columns[0] == sourceField)
		if blank || comment || slices.EqualFunc(cells, head.columns, strings.EqualFold) {
			continue
		}
		e, err := head.entry(cells, sourceField)
		if err != nil {
			b.fail(head.number+row, err)
			continue
		}
		b.add(head.number+row, e)
	}
}

func (b *builder) checkColumns(head header) {
	seen := map[string]bool{}
	for _, column := range head.columns {
		if column != "" && seen[column] {
			b.fail(head.number, fmt.Errorf("two columns are named %q: rename one", Redact(column)))
		}
		seen[column] = true
	}
	for _, column := range []string{"branch", "tag", "commit", "ref"} {
		if seen[column] && !seen["revision"] {
			const advice = "name it revision to choose what is analysed"
			b.note(head.number, fmt.Sprintf("column %q only goes to the workflow as a param: %s", column, advice))
		}
	}
}

// entry reads a row. A column with no name, such as an exported index, is left out.
func (h header) entry(cells []string, sourceField string) (entry, error) {
	var e entry
	for i, column := range h.columns {
		cell := ""
		if i < len(cells) {
			cell = cells[i]
		}
		if column != "" {
			e.set(column, cell, sourceField)
		}
	}
	if len(cells) > len(h.columns) && strings.Join(cells[len(h.columns):], "") != "" {
		return e, fmt.Errorf("%d cells, but the header has %d: name the column, or quote the cell that contains %q",
			len(cells), len(h.columns), h.comma)
	}
	return e, nil
}
