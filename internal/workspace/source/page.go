package source

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"
)

// A page is taken for a barrier only if it says little, so that an article on the same subject is not.
const (
	// maxTitled bounds the text of a page that is a barrier by its title or heading.
	maxTitled = 3000
	// maxWorded bounds the text of one that is a barrier by its words or its password field.
	maxWorded = 600
	// maxShell bounds the size of a page with no text. A larger one may hold its content in a script.
	maxShell = 16 << 10
)

// barrier is a kind of page that servers show in place of what was asked for.
type barrier struct {
	kind string
	// title matches a whole title, and phrase a part of the text. Both see plain words.
	title, phrase func() *regexp.Regexp
	// addresses are the subdomains and last path elements at which such pages stand.
	addresses []string
}

// lazily keeps compilation out of every process's start.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

const signInPage = "a sign-in page"

var barriers = []barrier{
	{
		kind: signInPage,
		title: lazily(`^((please )?(sign|log) ?(in|on)( to .{1,40}| required)?|single sign on|` +
			`(authentication|authorization|subscription) required)$`),
		phrase: lazily(`(^|please |must |need to )(sign|log) ?in\b|must be (signed|logged) in|session (has )?expired|` +
			`\b(sign ?in|log ?in|subscribe) to (read|continue|view|access|download|see)\b`),
		addresses: []string{"login", "signin", "sign-in", "sign_in", "logon", "sso", "servicelogin", "authorize"},
	},
	{
		kind: "a consent page",
		title: lazily(`^(before you continue.{0,40}|(cookie )?consent( required)?|` +
			`we value your privacy|cookies required)$`),
		phrase: lazily(`^(before you continue|we value your privacy|(we|this (web)?site) uses? cookies)|` +
			`(accept|agree|consent).{0,40} to (continue|proceed)|cookies (are required|must be enabled)`),
		addresses: []string{"consent", "cookieabsent", "collectconsent"},
	},
	{
		kind: "a bot challenge",
		title: lazily(`^(just a moment|attention required|one more step|(security|robot|bot) check|(re|h)?captcha|` +
			`are you a (robot|human)|(human|bot) verification|pardon our interruption|client challenge|` +
			`making sure you re not a bot|checking your browser.{0,60})$`),
		phrase: lazily(`(verify|verifying|confirm|prove) (that )?you (are|re) (a human|human|not a (ro)?bot)|` +
			`checking your browser|enable javascript and cookies|detected unusual traffic|complete the captcha`),
		addresses: []string{"captcha"},
	},
	{
		kind: "an error page",
		title: lazily(`^((http )?(error )?([45]\d\d )?(error )?((page |file |document )?not found|forbidden|` +
			`unauthori[sz]ed|access denied|bad (gateway|request)|(internal )?server error|gateway time ?out|` +
			`service (temporarily )?unavailable|too many requests|rate limit exceeded|something went wrong|` +
			`request (rejected|blocked))|(error )?(40[134]|50[0234])( error)?|error|(down for|under) maintenance)$`),
		phrase: lazily(`^(access denied|page not found|something went wrong|an error (has )?occurred)|` +
			`(page|file|document) you (requested|are looking for|were looking for) (was not|could not|cannot|does not)`),
		addresses: []string{"404", "error", "not-found", "notfound"},
	},
}

// askedFor reports whether a name or an address is itself that of such a page.
func (b barrier) askedFor(name string) bool {
	name = " " + plainWords(name) + " "
	return slices.ContainsFunc(b.addresses, func(word string) bool {
		return strings.Contains(name, " "+plainWords(word)+" ")
	})
}

// titles reports whether a title is this barrier's, with or without the name of a site.
func (b barrier) titles(title string) bool {
	parts := strings.Split(strings.NewReplacer(" - ", "|", " – ", "|", " — ", "|", "·", "|").Replace(title), "|")
	return slices.ContainsFunc(parts, func(part string) bool { return b.title().MatchString(plainWords(part)) })
}

func isBarrierTitle(text string) bool {
	return slices.ContainsFunc(barriers, func(b barrier) bool { return b.title().MatchString(plainWords(text)) })
}

var notWords = lazily(`[^\pL\pN]+`)

func plainWords(text string) string {
	return strings.TrimSpace(notWords().ReplaceAllString(strings.ToLower(text), " "))
}

// page is what a reader sees of a web page.
type page struct {
	title, heading string
	// text leaves out menus, banners and the like, which real pages share with barriers.
	text     string
	password bool
	// sample says that it shows a block of code, as a manual does.
	sample bool
	// blank says that there is nothing at all to read or to look at.
	blank bool
}

func readPage(data []byte) page {
	root, err := html.Parse(bytes.NewReader(data))
	if err != nil {
		return page{}
	}
	p := page{blank: true}
	var text strings.Builder
	for node := range root.Descendants() {
		switch {
		case text.Len() > maxTitled:
			// Nothing after this can make it a barrier.
		case node.Type == html.ElementNode:
			p.blank = p.blank && node.Data != "img" && node.Data != "svg"
			p.sample = p.sample || node.Data == "code" && inside(node, "pre")
			isPassword := slices.Contains(node.Attr, html.Attribute{Key: "type", Val: "password"})
			p.password = p.password || isPassword && !inside(node, boilerplate...)
		case node.Type != html.TextNode || strings.TrimSpace(node.Data) == "":
		case inside(node, "script", "style", "template", "noscript", "svg"):
		case inside(node, "title"):
			p.title = node.Data
		default:
			p.blank = false
			if p.heading == "" && inside(node, "h1") {
				p.heading = node.Data
			}
			if !inside(node, boilerplate...) {
				text.WriteString(plainWords(node.Data) + " ")
			}
		}
	}
	p.text = strings.TrimSpace(text.String())
	return p
}

var boilerplate = []string{"nav", "header", "footer", "aside", "dialog", "a", "button", "select"}

func inside(node *html.Node, elements ...string) bool {
	for ancestor := range node.Ancestors() {
		if ancestor.Type == html.ElementNode && slices.Contains(elements, ancestor.Data) {
			return true
		}
	}
	return false
}

// barrier names the kind of barrier that the page is, unless asked names such a page too; or nothing.
func (p page) barrier(asked string) string {
	if p.sample && !p.password && len(p.text) > maxWorded {
		return ""
	}
	last := plainWords(strings.TrimSuffix(path.Base(asked), path.Ext(asked)))
	for _, b := range barriers {
		titled := len(p.text) <= maxTitled && (b.titles(p.title) || b.titles(p.heading))
		worded := len(p.text) <= maxWorded &&
			(b.phrase().MatchString(p.text) || b.title().MatchString(p.text) || p.password && b.kind == signInPage)
		// A page such as /status/403 or /help/access-denied is about what its title says.
		subject := b.titles(last) && strings.Contains(plainWords(p.title+" "+p.heading), last)
		if (titled || worded) && !subject && !b.askedFor(asked) {
			return b.kind
		}
	}
	return ""
}

func (p page) quoteTitle() string {
	if p.title == "" {
		return ""
	}
	return fmt.Sprintf(" (%.80q)", oneLine(p.title))
}
