package doctext

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// lineWidth keeps a paragraph's lines short of where the agent CLIs cut one off.
const lineWidth = 400

// struckMark stands around text that is struck through, which must not pass for text that holds.
const struckMark = "~~"

// flow sets the running text of a Word file or a web page in lines and pages.
type flow struct {
	pages []Page
	page  strings.Builder
	line  strings.Builder
	// lead, such as a list's dash, starts the next line that has text.
	lead string
	// verbatim keeps the white space of lines.
	verbatim bool
	size     int
}

func (f *flow) write(text string) {
	f.size += len(text)
	f.line.WriteString(text)
}

func (f *flow) endLine() {
	line := strings.Trim(f.line.String(), "\r\n")
	f.line.Reset()
	// A form feed would pass for the end of a page.
	line = strings.ReplaceAll(line, "\f", " ")
	if !f.verbatim {
		line = strings.Join(strings.Fields(line), " ")
	}
	if strings.Trim(line, "| \t\r\n") == "" {
		return
	}
	line = f.lead + line
	f.lead = ""
	if len(line) > lineWidth {
		line = ansi.Wrap(line, lineWidth, "")
	}
	f.page.WriteString(line + "\n")
}

func (f *flow) endPage() {
	f.endLine()
	f.pages = append(f.pages, Page{Text: strings.TrimRight(f.page.String(), "\n")})
	f.page.Reset()
	// A page counts for more than its text, so that endless empty ones meet the limit.
	f.size += 256
}

// finish ends the last page.
func (f *flow) finish() ([]Page, error) {
	if f.size > maxText {
		return nil, TooLarge
	}
	f.endPage()
	return f.pages, nil
}
