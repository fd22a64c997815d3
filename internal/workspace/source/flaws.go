package source

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// fetched says where a download was asked for, and where its redirects led.
type fetched struct{ asked, final *url.URL }

// document is what is looked at to tell whether a file is what it passes for.
type document struct {
	name       string
	size       int64
	head, tail []byte
	// fetched is nil for a file on disk.
	fetched *fetched
}

// neverPages are the extensions of formats that a web page cannot pass for.
// Old Office formats are not among them, since programs do export HTML under their names.
var neverPages = strings.Fields(`.pdf .docx .xlsx .pptx .odt .ods .odp .epub .zip .gz .ps .png .jpg .jpeg .tif .tiff
	.csv .tsv .json`)

// maxMessage is the size up to which a body may be a server's message, and no document.
const maxMessage = 1000

// flaw says why the document is plainly not the thing, to follow its name; or nothing.
func (d document) flaw() string {
	switch {
	case d.size <= sampleBytes && len(bytes.Trim(d.head, " \t\r\n\x00")) == 0:
		return "is empty"
	case d.cutShort():
		return "is cut short: the end of the file is missing"
	case d.isPage():
		return d.pageFlaw()
	case d.size <= maxMessage && (d.fetched != nil || d.extension() == ".pdf") && isErrorMessage(d.head):
		return "is a server's error message (" + oneLine(string(d.head[:min(len(d.head), 100)])) + ")"
	}
	return ""
}

// asked is the name or address that the user gave.
func (d document) asked() string {
	if d.fetched != nil {
		return d.fetched.asked.Path
	}
	return path.Base(d.name)
}

// extension is that of the format which the user, or else the server, promised. It is "" if a page would do.
func (d document) extension() string {
	for _, name := range []string{d.asked(), d.name} {
		extension := strings.ToLower(path.Ext(name))
		if slices.Contains(neverPages, extension) {
			return extension
		}
	}
	return ""
}

// cutShort recognises the formats that mark their own end.
func (d document) cutShort() bool {
	switch {
	case bytes.HasPrefix(d.head, []byte("%PDF-")):
		// A linearised or revised PDF has earlier end marks too, which objects follow.
		end := bytes.LastIndex(d.tail, []byte("%%EOF"))
		return end < 0 || bytes.Contains(d.tail[end:], []byte(" 0 obj"))
	case bytes.HasPrefix(d.head, []byte("PK\x03\x04")):
		return !bytes.Contains(d.tail, []byte("PK\x05\x06"))
	case bytes.HasPrefix(d.head, []byte("\x89PNG\r\n")):
		return !bytes.Contains(d.tail, []byte("IEND"))
	}
	return false
}

func (d document) isPage() bool {
	start := bytes.ToLower(bytes.TrimSpace(d.head[:min(len(d.head), maxMessage)]))
	whole := bytes.Contains(start, []byte("<html")) || bytes.Contains(start, []byte("<!doctype html"))
	if whole && bytes.HasPrefix(start, []byte("<")) {
		return true
	}
	// A fragment counts only where it cannot be the start of Markdown or the like.
	named := d.extension() != "" || slices.Contains([]string{".html", ".htm"}, strings.ToLower(path.Ext(d.name)))
	return named && strings.HasPrefix(http.DetectContentType(d.head), "text/html")
}

func (d document) pageFlaw() string {
	p := readPage(d.head)
	kind := ""
	if d.size <= sampleBytes {
		kind = p.barrier(d.asked())
	}
	if kind == "" && d.fetched != nil {
		kind = d.fetched.diverted()
	}
	switch {
	case kind != "":
		return "is " + kind + p.quoteTitle() + ", not the document"
	case d.extension() != "":
		return "is a web page" + p.quoteTitle() + ", not a " + d.extension() + " file"
	case p.blank && d.size <= maxShell:
		return "is a web page with no text; it may need JavaScript"
	}
	return ""
}

// diverted names the barrier that a redirect led to, by its address; or nothing.
func (f fetched) diverted() string {
	words := func(address *url.URL) []string {
		subdomain, _, _ := strings.Cut(address.Hostname(), ".")
		last := strings.ToLower(path.Base(address.Path))
		return []string{subdomain, strings.TrimSuffix(last, path.Ext(last))}
	}
	for _, b := range barriers {
		named := func(word string) bool { return slices.Contains(b.addresses, word) }
		if slices.ContainsFunc(words(f.final), named) && !b.askedFor(f.asked.Host+f.asked.Path) {
			return b.kind
		}
	}
	return ""
}

// isErrorMessage recognises what APIs, object stores and proxies answer in place of a file.
func isErrorMessage(body []byte) bool {
	var members map[string]any
	if json.Unmarshal(body, &members) == nil {
		if members["data"] != nil || members["result"] != nil {
			return false
		}
		message, _ := members["message"].(string)
		text, _ := members["error"].(string)
		details, _ := members["error"].(map[string]any)
		return text != "" || len(details) > 0 || isBarrierTitle(message)
	}
	return bytes.Contains(body, []byte("<Error><Code>")) || isBarrierTitle(string(body))
}
