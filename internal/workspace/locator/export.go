package locator

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// This file reads what Git hosts and their programs give as a list of repositories.

// cloneFields hold a repository's address in the hosts' exports, the best first.
var cloneFields = []string{
	"clone_url", "http_url_to_repo", "remoteurl", "html_url", "web_url", "weburl", "ssh_url", "ssh_url_to_repo", "sshurl",
}

// pageFields hold the repositories in an API's reply that is an object.
var pageFields = []string{"value", "items", "data", "repositories"}

// fromExport gives an entry its clone address, if it has one and its source is missing or is the API's.
// What only serves the API is left out of its params.
func (e entry) fromExport() entry {
	if e.source != "" && !servesAPI(e.source) {
		return e
	}
	for _, wanted := range cloneFields {
		for field, value := range e.params {
			if !strings.EqualFold(field, wanted) || trim(value) == "" {
				continue
			}
			e.source = trim(value)
			maps.DeleteFunc(e.params, func(name, text string) bool {
				return name == field || servesAPI(text) || NamesSecret(name)
			})
			return e
		}
	}
	return e
}

// servesAPI is true of an API's address, and of the objects that an export nests, such as a fork's source.
func servesAPI(value string) bool {
	if strings.HasPrefix(value, "{") {
		return json.Valid([]byte(value))
	}
	if !strings.HasPrefix(value, "http") {
		return false
	}
	address, err := parseURL(value)
	return err == nil && isAPIAddress(address)
}

// pageOf returns the repositories of an API's reply that wraps them in an object.
func pageOf(value []byte) (items []json.RawMessage, isPage bool) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return nil, false
	}
	for _, name := range pageFields {
		if json.Unmarshal(fields[name], &items) == nil && items != nil {
			return items, true
		}
	}
	return nil, false
}

// isGHList knows the output of `gh repo list` by its first line, in a pipe or as a terminal shows it.
func isGHList(first string) bool {
	return ghRow.MatchString(first) || isGHHeading(first)
}

// ghRow is a name, a description, the visibility and a date, also after a spreadsheet has saved them.
var ghRow = regexp.MustCompile(`^"?[\w-]+/[\w.-]+"?[\t,;].*[\t,;]"?(public|private|internal)[a-z, ]*"?[\t,;]"?\d`)

func isGHHeading(text string) bool {
	words := strings.Fields(text)
	isCount := len(words) > 4 && words[0] == "Showing" && words[2] == "of" && strings.HasPrefix(words[4], "repositor")
	return isCount || slices.Equal(words, []string{"NAME", "DESCRIPTION", "INFO", "UPDATED"})
}

func isOwnerAndName(text string) bool {
	owner, name, _ := strings.Cut(text, "/")
	return isWord(owner, "-_") && isWord(owner+name, "-_.") && name != ""
}

// readGHList takes the names alone: the other columns are cut to fit, or change by the hour.
func (b *builder) readGHList(text string, first line) {
	host := cmp.Or(os.Getenv("GH_HOST"), "github.com")
	b.note(first.number, fmt.Sprintf("read as the output of `gh repo list` for %s (GH_HOST names another)", host))
	for l := range lines(text) {
		if l.ignored() {
			continue
		}
		words := strings.FieldsFunc(l.text, func(r rune) bool { return strings.ContainsRune(delimiters+` "`, r) })
		switch {
		case isGHHeading(l.text):
			if words[0] == "Showing" && words[1] != words[3] {
				b.note(l.number, fmt.Sprintf("gh listed %s of %s repositories: raise its --limit", words[1], words[3]))
			}
		case !isOwnerAndName(words[0]) || strings.HasSuffix(words[0], "..."):
			b.fail(l.number, errors.New("no whole OWNER/REPO starts this line: send gh's output to a file or a pipe"))
		default:
			b.add(l.number, entry{source: "https://" + host + "/" + words[0]})
		}
	}
}
