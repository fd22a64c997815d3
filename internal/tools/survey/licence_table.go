package survey

// licenceText tells a licence by its text: an opening, and further phrases before any other licence opens.
// All phrases are in the form that words gives.
type licenceText struct {
	id, opening string
	further     []string
}

// has is short for a list of phrases.
func has(phrases ...string) []string { return phrases }

const (
	mitOpening  = "permission is hereby granted free of charge to any person obtaining a copy"
	mitNotice   = "included in all copies or substantial portions"
	iscOpening  = "distribute this software for any purpose with or without fee is hereby granted"
	bsdOpening  = "redistribution and use in source and binary forms with or without modification are permitted"
	zlibOpening = "the origin of this software must not be misrepresented"
	bsdBinary   = "in binary form must reproduce"
)

// licenceTexts has each variant before the plainer licence with the same opening.
// A variant with no id adds terms, and so is not that licence.
var licenceTexts = []licenceText{
	{"AGPL-3.0", "gnu affero general public license version 3 19 november 2007", nil},
	{"LGPL-3.0", "gnu lesser general public license version 3 29 june 2007", nil},
	{"LGPL-2.1", "gnu lesser general public license version 2 1 february 1999", nil},
	{"LGPL-2.0", "gnu library general public license version 2 june 1991", nil},
	{"GPL-3.0", "gnu general public license version 3 29 june 2007", nil},
	{"GPL-2.0", "gnu general public license version 2 june 1991", nil},
	{"GFDL-1.3", "gnu free documentation license version 1 3 3 november 2008", nil},
	{"Apache-2.0", "license shall mean the terms and conditions for use reproduction and distribution as defined", nil},
	{"MPL-2.0", "mozilla public license version 2 0 1 definitions", nil},
	{"MPL-1.1", "mozilla public license version 1 1 1 definitions", nil},
	{"EPL-2.0", "eclipse public license v 2 0 the accompanying program", nil},
	{"EPL-1.0", "eclipse public license v 1 0 the accompanying program", nil},
	{"CDDL-1.0", "common development and distribution license cddl version 1 0 1 definitions", nil},
	{"CDDL-1.1", "common development and distribution license cddl version 1 1 1 definitions", nil},
	{"EUPL-1.2", "european union public license v 1 2 eupl the european union", nil},
	{"BUSL-1.1", "business source license 1 1", has("licensor")},
	{"SSPL-1.0", "server side public license version 1 october 16 2018", nil},
	{"Elastic-2.0", "elastic license 2 0", has("by using the software you agree")},
	{"BSL-1.0", "boost software license version 1 0 august 17th 2003", nil},
	{"Artistic-2.0", "artistic license 2 0", has("this license establishes the terms")},
	{"BlueOak-1.0.0", "blue oak model license version 1 0 0 purpose", nil},
	{"MS-PL", "microsoft public license ms pl this license governs", nil},
	{"OFL-1.1", "sil open font license version 1 1 26 february 2007", nil},
	{"WTFPL", "do what the fuck you want to public license terms and conditions", nil},
	{"CC0-1.0", "statement of purpose the laws of most jurisdictions", nil},
	{"CC-BY-4.0", "this creative commons attribution 4 0 international public license", nil},
	{"CC-BY-SA-4.0", "this creative commons attribution sharealike 4 0 international public license", nil},
	{"CC-BY-NC-4.0", "this creative commons attribution noncommercial 4 0 international public license", nil},
	{"CC-BY-NC-SA-4.0", "this creative commons attribution noncommercial sharealike 4 0 international public", nil},
	{"Unlicense", "free and unencumbered software released into the public domain", nil},
	{"PostgreSQL", "for any purpose without fee and without a written agreement is hereby granted", nil},
	{"PSF-2.0", "this license agreement is between the python software foundation", nil},
	{"UPL-1.0", "subject to the condition set forth below permission is hereby granted", has("larger works")},
	{"OSL-3.0", "licensed under the open software license version 3 0 1 grant", nil},
	{"MulanPSL-2.0", "distribution of the software shall be subject to mulan psl v2", nil},
	{"zlib-acknowledgement", zlibOpening, has("in the product documentation is required")},
	{"", zlibOpening, has("endorse or promote")},
	{"Zlib", zlibOpening, has("altered source versions")},
	{"JSON", mitOpening, has("shall be used for good not evil")},
	{"NCSA", mitOpening, has("to deal with the software", bsdBinary)},
	{"X11", mitOpening, has(mitNotice, "x consortium shall not be used in advertising")},
	{"", mitOpening, has("shall not be used in advertising")},
	{"MIT", mitOpening, has(mitNotice)},
	{"MIT-0", mitOpening, has("furnished to do so the software is provided as is")},
	{"", iscOpening, has("shall not be used in advertising")},
	{"ISC", iscOpening, has("provided that the above copyright notice")},
	{"0BSD", iscOpening, has("hereby granted the software is provided as is")},
	{"OpenSSL", bsdOpening, has("all advertising materials", "developed by the openssl project")},
	{"BSD-4-Clause", bsdOpening, has("all advertising materials")},
	{"BSD-2-Clause-Patent", bsdOpening, has("each copyright holder and contributor hereby grants")},
	{"", bsdOpening, has("nuclear facility")},
	{"", bsdOpening, has("the following acknowledgment")},
	{"", bsdOpening, has("must carry prominent notices")},
	{"", bsdOpening, has("may not be called")},
	{"BSD-3-Clause-Clear", bsdOpening, has("no express or implied licenses to any party s patent rights")},
	{"Sleepycat", bsdOpening, has("accompanied by information on how to obtain complete source code")},
	{"BSD-3-Clause", bsdOpening, has(bsdBinary, "endorse or promote")},
	{"BSD-2-Clause-Views", bsdOpening, has(bsdBinary, "the views and conclusions contained")},
	{"BSD-2-Clause", bsdOpening, has(bsdBinary)},
}

// licenceNames are what a notice calls a licence whose text it leaves out.
var licenceNames = []struct{ id, name string }{
	{"Apache-2.0", "apache license version 2 0"},
	{"Apache-2.0", "apache license 2 0"},
	{"Apache-2.0", "apache 2 0 license"},
	{"MIT", "mit license"},
	{"MPL-2.0", "mozilla public license v 2 0"},
	{"MPL-2.0", "mozilla public license version 2 0"},
	{"EPL-2.0", "eclipse public license v 2 0"},
	{"EPL-2.0", "eclipse public license 2 0"},
	{"EPL-1.0", "eclipse public license v 1 0"},
	{"EUPL-1.2", "european union public license v 1 2"},
	{"BSL-1.0", "boost software license version 1 0"},
	{"Elastic-2.0", "elastic license 2 0"},
	{"Artistic-2.0", "artistic license 2 0"},
	{"CC0-1.0", "cc0 1 0 universal"},
	{"CC-BY-4.0", "creative commons attribution 4 0 international"},
	{"CC-BY-SA-4.0", "creative commons attribution sharealike 4 0 international"},
	{"AGPL-3.0", "gnu affero general public license version 3"},
	{"LGPL-3.0", "gnu lesser general public license version 3"},
	{"LGPL-2.1", "gnu lesser general public license version 2 1"},
	{"LGPL-2.0", "gnu library general public license version 2"},
	{"GPL-3.0", "gnu general public license version 3"},
	{"GPL-2.0", "gnu general public license version 2"},
}
