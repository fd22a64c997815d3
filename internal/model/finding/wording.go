package finding

import (
	"slices"
	"strings"
	"unicode"
)

// How alike two titles are, from 0 to 1.
const (
	related = 0.25
	similar = 0.6
	same    = 0.8
)

// stemLength makes one word of "injected" and "injection".
const stemLength = 5

var fillers = strings.Fields("a an and are as at be by can for from has in is it its no not of on or that the to with")

// words are the distinct stems of a title, in order.
type words []string

func wordsOf(title string) words {
	var stems words
	isBreak := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(title), isBreak) {
		letters := []rune(word)
		switch {
		case slices.Contains(fillers, word):
		case len(letters) > 1 && slices.ContainsFunc(letters, isUnspaced):
			for i := range len(letters) - 1 {
				stems = append(stems, string(letters[i:i+2]))
			}
		default:
			stems = append(stems, strings.TrimSuffix(string(letters[:min(len(letters), stemLength)]), "s"))
		}
	}
	slices.Sort(stems)
	return slices.Compact(stems)
}

// isUnspaced reports whether a letter's script puts no spaces between words.
func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// likeness is the Dice coefficient.
func (w words) likeness(other words) float64 {
	if len(w)+len(other) == 0 {
		return 1
	}
	shared := 0
	for _, word := range w {
		if _, found := slices.BinarySearch(other, word); found {
			shared++
		}
	}
	return 2 * float64(shared) / float64(len(w)+len(other))
}

// sharesQuote reports whether a finding has this quotation, whatever its white space.
func (f Finding) sharesQuote(quote string) bool {
	wanted := strings.Fields(quote)
	return len(wanted) > 0 && slices.ContainsFunc(f.Evidence, func(e Evidence) bool {
		return slices.Equal(strings.Fields(e.Quote), wanted)
	})
}
