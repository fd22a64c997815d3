package citation

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/drover-cli/drover/internal/tools/survey"
)

// maxPath is how far before its number a cited path may begin.
const maxPath = 512

var (
	// runPrefix matches where a worker finds the source: in a run's folder, or through its output folder.
	runPrefix = compile(`^(?:file://)?/.*?/runs/[^/]+/(?:source|evidence/[^/]+/out)/`)
	// elision matches up to the last "..." that stands for folders.
	elision    = compile(`^(?:.*/)?(?:\.\.\.|…)/`)
	frameworks = compile(`^(?i:node)\.js$|^(?:Next|Nuxt|Nest|Vue|React|Express|Three|D3|Chart|Ember|Angular|Alpine)\.js$`)
)

// unescape undoes what Markdown, a link and Windows do to a path.
var unescape = strings.NewReplacer(`\_`, "_", `\[`, "[", `\]`, "]", `\*`, "*", `\\`, "/", `\`, "/").Replace

// fromRoot spells a written path from the source's root.
func (r *reader) fromRoot(written string) string {
	written = runPrefix().ReplaceAllString(written, "")
	written = strings.TrimPrefix(written, "file://")
	for _, prefix := range []string{r.dir + "/", "$DROVER_SOURCE/", "./", "/"} {
		written = strings.TrimPrefix(written, prefix)
	}
	return written
}

// isAbsolute reports whether a written path holds the source's place on this machine.
func (r *reader) isAbsolute(written string) bool {
	return runPrefix().MatchString(written) || strings.HasPrefix(strings.TrimPrefix(written, "file://"), r.dir+"/")
}

// exact returns the file that a whole path names, or "".
func (r *reader) exact(written string) string {
	name := r.fromRoot(written)
	if r.isFile(name) {
		return name
	}
	if decoded, err := url.PathUnescape(name); err == nil && decoded != name && r.isFile(decoded) {
		return decoded
	}
	return ""
}

// meanings lists the files that a written path may mean: the one that it names whole, and those that end in it.
func (r *reader) meanings(written string) []string {
	if names, known := r.meant[written]; known {
		return names
	}
	var names []string
	exact := r.exact(written)
	if exact != "" {
		names = append(names, exact)
	}
	ending := elision().ReplaceAllString(written, "")
	if !isBareWord(ending) {
		for _, name := range r.named(path.Base(ending)) {
			if name != exact && strings.HasSuffix("/"+name, "/"+ending) {
				names = append(names, name)
			}
		}
	}
	// A worker may keep the name of the folder in which it found the source.
	if inner, found := strings.CutPrefix(ending, "source/"); found && len(names) == 0 && r.isFile(inner) {
		names = []string{inner}
	}
	if len(names) == 0 {
		names = r.cutNames(written)
	}
	r.meant[written] = names
	return names
}

// cutNames lists the files that a name such as "...notes.md" may mean.
func (r *reader) cutNames(written string) []string {
	ending, cut := strings.CutPrefix(strings.Replace(written, "…", "...", 1), "...")
	if !cut || strings.Contains(ending, "/") || path.Ext(ending) == "" || r.has(ending) {
		return nil
	}
	var names []string
	for base, paths := range r.index().byName {
		if strings.HasSuffix(base, ending) {
			names = append(names, paths...)
		}
	}
	slices.Sort(names)
	return names
}

func (r *reader) has(written string) bool { return len(r.meanings(written)) > 0 }

// pathAtEnd returns where the path starts with which before ends, if it ends in one.
func (r *reader) pathAtEnd(before string) (start int, found bool) {
	wordStart := len(strings.TrimRightFunc(before, func(c rune) bool { return !unicode.IsSpace(c) }))
	word := before[wordStart:]
	// Only the end of "[https://host](a.go" is the address.
	word = word[strings.LastIndexAny(word, "`\"<>|(")+1:]
	if strings.Contains(word, "://") && !strings.Contains(word, "file://") {
		return 0, false
	}
	nameStart := len(strings.TrimRightFunc(before, isPathRune))
	name := before[nameStart:]
	if !strings.ContainsFunc(name, unicode.IsLetter) {
		return 0, false
	}
	// A real path may hold spaces and brackets, as in "app/(shop)/[id]/my page.tsx". The longest is the one meant.
	earliest := strings.LastIndexAny(before, "\n\r`\"|<>") + 1
	if strings.ContainsAny(name, "./") {
		earliest = max(earliest, startOfWords(before, r.index().spaces+1))
	} else {
		earliest = max(earliest, wordStart)
	}
	for i := range before[earliest:] {
		start = earliest + i
		if mayStart(before[:start], before[start:]) && r.has(unescape(before[start:])) {
			return start, true
		}
	}
	// A missing path starts after the words of a script that needs no spaces, and after emphasis.
	start = nameStart + max(0, strings.IndexFunc(name, func(c rune) bool { return !isForeign(c) && c != '~' }))
	if strings.HasPrefix(before[start:], "/") {
		start = len(before) - len(strings.TrimLeft(before[wordStart:], "([*`\""))
	}
	return start, r.looksLikeFile(unescape(before[start:]))
}

// startOfWords returns where the last n words of a text start.
func startOfWords(text string, n int) int {
	for range n {
		space := strings.LastIndexByte(text, ' ')
		if space < 0 {
			return 0
		}
		text = text[:space]
	}
	return len(text) + 1
}

// mayStart reports whether a path may start between two texts.
func mayStart(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case unicode.IsSpace(next):
		return false
	case next == '/':
		// After a folder's bracket or name it is the middle of a path.
		rest := strings.TrimRightFunc(before, func(c rune) bool { return isForeign(c) || c == '_' || c == '-' })
		end, _ := utf8.DecodeLastRuneInString(rest)
		return !unicode.IsLetter(end) && !unicode.IsDigit(end) && !strings.ContainsRune(")]}./", end)
	case before == "" || !isPathRune(last) || isForeign(last) || next == '…':
		return true
	}
	// Punctuation may open a word, as in "_a.go", "~~a.go" or "...a.go".
	word := strings.TrimRight(before, "_-~+@.")
	end, _ := utf8.DecodeLastRuneInString(word)
	isDash := strings.HasSuffix(before, "--") || strings.HasSuffix(before, "...")
	return word != before && (isDash || word == "" || !isPathRune(end) || isForeign(end))
}

func isPathRune(c rune) bool {
	return unicode.IsLetter(c) || unicode.IsDigit(c) || unicode.IsMark(c) || strings.ContainsRune(`/\._-+@$~%`, c)
}

// isForeign is true of the scripts whose words may touch a path.
func isForeign(c rune) bool {
	return (unicode.IsLetter(c) || unicode.IsMark(c)) && !unicode.In(c, unicode.Latin, unicode.Inherited)
}

// isBareWord is true of a name that could be any word, such as "build".
func isBareWord(name string) bool {
	return !strings.ContainsAny(name, "./") && name == strings.ToLower(name)
}

func isDocument(name string) bool {
	return slices.Contains([]string{".pdf", ".docx", ".pptx", ".odt"}, strings.ToLower(path.Ext(name)))
}

// looksLikeAddress tells "docs.rs:443" and "server:8080" from "main.rs:44" and "Makefile:80".
func looksLikeAddress(name string, number int) bool {
	if strings.Contains(name, "/") || name != strings.ToLower(name) {
		return false
	}
	if !strings.Contains(name, ".") {
		return number == 80 || number == 443 || number >= 1024
	}
	countries := []string{".cc", ".md", ".ml", ".pl", ".pm", ".py", ".rs", ".sh", ".tf"}
	return slices.Contains(countries, path.Ext(name)) && slices.Contains([]int{80, 443, 8080, 8443}, number)
}

// looksLikeFile tells a missing file from a time, a host or an image such as "library/redis:7".
func (r *reader) looksLikeFile(name string) bool {
	base := path.Base(name)
	isAddress := strings.Contains(name, "://") && !strings.Contains(name, "file://")
	if isAddress || frameworks().MatchString(name) || name == "docker/dockerfile" {
		return false
	}
	// ".go" alone is a kind of file, as in the pattern "*.go".
	if !isBareWord(base) && base != path.Ext(base) && survey.Recognises(base) || isDocument(name) {
		return true
	}
	top, _, nested := strings.Cut(strings.TrimPrefix(name, "./"), "/")
	if !nested {
		return false
	}
	hasExtension := strings.ContainsFunc(path.Ext(name), unicode.IsLetter)
	return r.isFolder(top) || top == ".." || hasExtension && top != "" && !strings.Contains(top, ".")
}
