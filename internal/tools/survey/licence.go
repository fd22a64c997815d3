package survey

import (
	"strings"
	"unicode"
)

// licenceMarks are phrases that set a licence apart, in the form that words gives.
// A variant has the opening of a plainer licence and a further phrase, and stands before it.
var licenceMarks = []struct{ id, opening, further string }{
	{"AGPL-3.0", "gnu affero general public license version 3", ""},
	{"LGPL-3.0", "gnu lesser general public license version 3", ""},
	{"LGPL-2.1", "gnu lesser general public license version 2 1", ""},
	{"LGPL-2.0", "gnu library general public license version 2", ""},
	{"GPL-3.0", "gnu general public license version 3", ""},
	{"GPL-2.0", "gnu general public license version 2", ""},
	{"Apache-2.0", "apache license version 2 0", ""},
	{"MPL-2.0", "mozilla public license version 2 0", ""},
	{"EPL-2.0", "eclipse public license v 2 0", ""},
	{"EPL-1.0", "eclipse public license v 1 0", ""},
	{"EUPL-1.2", "european union public licence v 1 2", ""},
	{"BUSL-1.1", "business source license 1 1", ""},
	{"SSPL-1.0", "server side public license version 1", ""},
	{"Elastic-2.0", "elastic license 2 0", ""},
	{"BSL-1.0", "boost software license version 1 0", ""},
	{"Artistic-2.0", "artistic license 2 0", ""},
	{"CC0-1.0", "cc0 1 0 universal", ""},
	{"CC-BY-SA-4.0", "attribution sharealike 4 0 international", ""},
	{"CC-BY-4.0", "attribution 4 0 international", ""},
	{"Unlicense", "free and unencumbered software released into the public domain", ""},
	{"Zlib", "the origin of this software must not be misrepresented", "altered source versions"},
	{"JSON", mitOpening, "shall be used for good not evil"},
	{"MIT", mitOpening, "shall be included in all copies or substantial portions"},
	{"ISC", iscOpening, "provided that the above copyright notice"},
	{"0BSD", iscOpening, ""},
	{"BSD-4-Clause", bsdOpening, "all advertising materials"},
	{"BSD-3-Clause", bsdOpening, "endorse or promote products"},
	{"BSD-2-Clause", bsdOpening, "redistributions in binary form must reproduce"},
}

const (
	mitOpening = "permission is hereby granted free of charge to any person obtaining a copy"
	iscOpening = "distribute this software for any purpose with or without fee is hereby granted"
	bsdOpening = "redistribution and use in source and binary forms with or without modification are permitted"
)

// identifyLicence returns the SPDX id of the first licence in a file, or nothing.
// Later ones are mostly those of bundled code, or mentions.
func identifyLicence(head []byte) string {
	text := words(string(head))
	if strings.Contains(text, "commons clause") {
		return "" // It takes away rights that the licence below it seems to give.
	}
	id, first := "", len(text)
	for _, mark := range licenceMarks {
		if at := strings.Index(text, mark.opening); at >= 0 && at < first && strings.Contains(text[at:], mark.further) {
			id, first = mark.id, at
		}
	}
	return id
}

// words drops case, punctuation and layout.
func words(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), " ")
}
