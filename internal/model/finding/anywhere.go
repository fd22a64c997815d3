package finding

import (
	"strings"

	"github.com/tidwall/gjson"
)

// deepest bounds the search for evidence, since each level reads all that is below it again.
const deepest = 50

// AllEvidence returns the evidence of a JSON document's findings, and that of any other object which names a line or a
// page. A piece may be listed twice. Correct takes them like those of Read.
func AllEvidence(document []byte) ([]Evidence, error) {
	findings, err := Read(document)
	if err != nil {
		return nil, err
	}
	var all []Evidence
	for _, f := range findings {
		all = append(all, f.Evidence...)
	}
	// Spaces stand in for the mark, as in Read.
	text, marked := strings.CutPrefix(string(document), byteOrderMark)
	if marked {
		text = "   " + text
	}
	return appendPlaced(all, gjson.Parse(text), 0), nil
}

func appendPlaced(list []Evidence, value gjson.Result, depth int) []Evidence {
	if value.Type != gjson.JSON || depth > deepest {
		return list
	}
	if value.IsObject() {
		for _, e := range readFinding(value).Evidence {
			inFile := e.Path != "" && (e.Line > 0 || e.Page > 0) && !isLength(value, e)
			if inFile || e.Page > 0 && e.Quote != "" {
				list = append(list, e)
			}
		}
	}
	for _, member := range value.ForEach {
		list = appendPlaced(list, member, depth+1)
	}
	return list
}

// isLength reports whether what reads as a place is how many lines or pages a file or folder has.
func isLength(object gjson.Result, e Evidence) bool {
	counts := func(key string, n int) bool {
		value := object.Get(key)
		return n == 0 || value.Type == gjson.Number && value.Int() == int64(n)
	}
	return e.Quote == "" && counts("lines", e.Line) && counts("pages", e.Page)
}

// IsQuoteKey reports whether a member of that name holds a quotation.
func IsQuoteKey(key string) bool {
	var c citation
	c.take(fold(key), gjson.Result{Type: gjson.True})
	return c.quote.Exists()
}
