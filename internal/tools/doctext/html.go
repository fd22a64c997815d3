package doctext

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
)

// beginsWebPage is false of a fragment, which may be the start of Markdown.
func beginsWebPage(start []byte) bool {
	start = bytes.TrimLeft(start, "\ufeff \t\r\n")
	if !bytes.HasPrefix(start, []byte("<")) {
		return false
	}
	start = bytes.ToLower(start[:min(len(start), 1000)])
	return bytes.Contains(start, []byte("<html")) || bytes.Contains(start, []byte("<!doctype html"))
}

// readHTML returns one page, with what a browser would show without styles or scripts.
func readHTML(file io.Reader) ([]Page, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxMarkup+1))
	if err != nil {
		return nil, fmt.Errorf("read the web page: %w", err)
	}
	if len(data) > maxMarkup {
		return nil, TooLarge
	}
	// A page in UTF-8 often leaves it to its server to say so.
	if !utf8.Valid(data) {
		encoding, _, _ := charset.DetermineEncoding(data, "")
		data, err = encoding.NewDecoder().Bytes(data)
		if err != nil {
			return nil, Damaged
		}
	}
	var page webPage
	tokens := html.NewTokenizer(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	for tokens.Next() != html.ErrorToken && page.size <= maxText {
		token := tokens.Token()
		// What follows <script/> in XHTML is markup, and so is the content of noscript with no scripts.
		if token.Type == html.SelfClosingTagToken || token.DataAtom == atom.Noscript {
			tokens.NextIsNotRawText()
		}
		page.add(token)
	}
	return page.finish()
}

type webPage struct {
	flow
	// unseen is the element that is being passed over.
	unseen atom.Atom
	inRow  bool
}

func (p *webPage) add(token html.Token) {
	switch {
	case p.unseen != 0:
		if token.Type == html.EndTagToken && token.DataAtom == p.unseen {
			p.unseen = 0
		}
	case token.Type == html.TextToken:
		p.write(token.Data)
	case token.Type == html.StartTagToken, token.Type == html.SelfClosingTagToken, token.Type == html.EndTagToken:
		p.tag(token)
	}
}

func (p *webPage) tag(token html.Token) {
	opens := token.Type == html.StartTagToken
	switch token.DataAtom {
	case atom.Script, atom.Style, atom.Template, atom.Iframe, atom.Noframes, atom.Annotation:
		if opens {
			p.unseen = token.DataAtom
		}
	case atom.Tr, atom.Table:
		p.endLine()
		p.inRow = opens && token.DataAtom == atom.Tr
	case atom.Td, atom.Th:
		if opens {
			p.write(" | ")
		}
	case atom.Sup:
		// Or else 10 to the power of 3 would read 103.
		if opens {
			p.write("^")
		}
	case atom.Del, atom.S, atom.Strike:
		p.write(struckMark)
	case atom.Pre:
		p.endLine()
		p.verbatim = opens
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		p.item(opens, strings.Repeat("#", int(token.Data[1]-'0'))+" ")
	case atom.Li:
		p.item(opens, "- ")
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Br, atom.Caption, atom.Dd, atom.Details, atom.Div,
		atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form, atom.Header, atom.Hr,
		atom.Main, atom.Nav, atom.Ol, atom.Option, atom.P, atom.Section, atom.Summary, atom.Title, atom.Ul:
		p.block()
	default:
	}
}

// block starts a line, unless that would break a table's row.
func (p *webPage) block() {
	if p.inRow && !p.verbatim {
		p.write(" ")
		return
	}
	p.endLine()
}

// item opens or closes a block whose first line has a lead.
func (p *webPage) item(opens bool, lead string) {
	p.block()
	p.lead = ""
	if opens && !p.inRow {
		p.lead = lead
	}
}
