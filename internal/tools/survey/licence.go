package survey

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

var (
	// restrictions take away rights that a licence in the same file seems to give.
	restrictions = []string{
		"commons clause", "non commercial use only", "non commercial purposes only", "not for commercial use",
		"not be used for commercial", "commercial use is prohibited",
	}
	// reservations, above the first licence, show that it is only that of some part.
	reservations = []string{"proprietary", "confidential"}
	// grants are the words that lead up to the name of a licence which applies.
	grants = []string{"under", "subject to", "governed by"}
	// denials, earlier in the sentence, make such words no grant.
	denials = []string{"not", "no", "never", "neither", "nor", "isn t", "cannot", "formerly", "previously", "will"}
)

var sentenceEnd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[.!?]\s|\n\s*\n`) })

// identifyLicences returns the SPDX ids of the licences in a file, in order of their names. A licence
// counts by its text or by a notice that grants it, never by a mere mention.
func identifyLicences(content []byte) []string {
	text := words(string(content))
	ids, first := licencesByText(text)
	if hasAny(text, restrictions) || hasAny(text[:first]+" ", reservations) {
		return nil
	}
	// A full stop within a number or an address ends no sentence, and nor does that of "v. 2.0".
	prose := strings.ReplaceAll(string(content), "v. ", "v ")
	for _, sentence := range sentenceEnd().Split(prose, -1) {
		ids = append(ids, licencesByNotice(words(sentence))...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// licencesByText also returns where the first one opens, or the text's end.
func licencesByText(text string) (ids []string, first int) {
	openings := map[int]bool{len(text): true}
	for _, licence := range licenceTexts {
		for _, at := range occurrences(text, licence.opening) {
			openings[at] = true
		}
	}
	starts := slices.Sorted(maps.Keys(openings))
	for i, start := range starts[:len(starts)-1] {
		part := text[start:starts[i+1]]
		at := slices.IndexFunc(licenceTexts, func(licence licenceText) bool {
			lacks := func(phrase string) bool { return !strings.Contains(part, phrase) }
			return strings.HasPrefix(part, " "+licence.opening) && !slices.ContainsFunc(licence.further, lacks)
		})
		if at >= 0 && licenceTexts[at].id != "" {
			ids = append(ids, licenceTexts[at].id)
		}
	}
	return ids, starts[0]
}

func licencesByNotice(sentence string) (ids []string) {
	// The GNU notices name the publisher between the licence and its version.
	sentence = strings.NewReplacer(
		" as published by the free software foundation either ", " ", " as published by the free software foundation ", " ",
		" the terms and conditions of ", " ", " the terms of ", " ",
	).Replace(sentence)
	for _, licence := range licenceNames {
		for _, at := range occurrences(sentence, licence.name) {
			before := strings.TrimSuffix(sentence[:at], " the")
			if hasSuffix(before, grants...) && !hasAny(before+" ", denials) {
				ids = append(ids, licence.id)
			}
		}
	}
	return ids
}

// occurrences lists where the space before each occurrence of a phrase stands.
func occurrences(text, phrase string) (all []int) {
	for from := 0; ; {
		at := strings.Index(text[from:], " "+phrase+" ")
		if at < 0 {
			return all
		}
		all = append(all, from+at)
		from += at + 1
	}
}

func hasAny(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, " "+phrase+" ") })
}

// words drops case, punctuation, layout and British spelling. Every word has a space on both sides.
func words(text string) string {
	all := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return strings.ReplaceAll(" "+strings.Join(all, " ")+" ", "licence", "license")
}
