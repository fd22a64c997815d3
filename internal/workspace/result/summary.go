package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// SummaryFile is the file of a result whose fields become columns.
const SummaryFile = "summary.json"

const (
	// deepestSummary leaves room for the document around a summary in readers that stop at 64 levels.
	deepestSummary = 50
	// longestNumber has room for the digits of any float. Python refuses an integer of more than 4,300.
	longestNumber = 400
)

// ErrInvalidSummary means that a summary is not JSON at all.
var ErrInvalidSummary = errors.New("its " + SummaryFile + " is not valid JSON")

// ParseSummary turns a worker's summary into JSON that every reader takes, and
// takes alike, so that it cannot spoil a document that it is put into:
//
//   - bytes that are not UTF-8, and lone surrogates, become U+FFFD;
//   - a repeated key has its last value, in its first place;
//   - a number that no float holds, and whatever is nested too deep, become strings of their JSON.
//
// Keys keep their order, and numbers their digits.
func ParseSummary(data []byte) (json.RawMessage, error) {
	data = bytes.ToValidUTF8(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\ufffd"))
	if !json.Valid(data) {
		return nil, ErrInvalidSummary
	}
	return appendPortable(nil, bytes.TrimSpace(data), 0), nil
}

// appendPortable takes valid JSON, which cannot fail to decode.
func appendPortable(out []byte, value json.RawMessage, depth int) []byte {
	switch first := value[0]; {
	case first == 't' || first == 'f' || first == 'n':
		return append(out, value...)
	case first == '"':
		var text string
		_ = json.Unmarshal(value, &text)
		return appendString(out, text)
	case first == '{' && depth < deepestSummary:
		return appendObject(out, value, depth)
	case first == '[' && depth < deepestSummary:
		return appendList(out, value, depth)
	case isPortableNumber(value):
		return append(out, value...)
	}
	return appendString(out, string(value))
}

func appendObject(out []byte, object json.RawMessage, depth int) []byte {
	out = append(out, '{')
	for i, member := range Members(object) {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(appendString(out, member.Key), ':')
		out = appendPortable(out, member.Value, depth+1)
	}
	return append(out, '}')
}

func appendList(out []byte, list json.RawMessage, depth int) []byte {
	var items []json.RawMessage
	_ = json.Unmarshal(list, &items)
	out = append(out, '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendPortable(out, item, depth+1)
	}
	return append(out, ']')
}

func appendString(out []byte, text string) []byte {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text)
	return append(out, strings.TrimSuffix(quoted.String(), "\n")...)
}

func isPortableNumber(value json.RawMessage) bool {
	if len(value) > longestNumber {
		return false
	}
	_, err := strconv.ParseFloat(string(value), 64)
	return err == nil
}

// Member is a key of a JSON object, with its value.
type Member struct {
	Key   string
	Value json.RawMessage
}

// Members lists a valid JSON object in its own order, which a map would lose.
// A repeated key has its last value. Any other value has no members.
func Members(object json.RawMessage) (members []Member) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return nil
	}
	positions := map[string]int{}
	for decoder.More() {
		var member Member
		key, _ := decoder.Token()
		member.Key, _ = key.(string)
		if err := decoder.Decode(&member.Value); err != nil {
			break
		}
		if at, repeated := positions[member.Key]; repeated {
			members[at] = member
		} else {
			positions[member.Key] = len(members)
			members = append(members, member)
		}
	}
	return members
}
