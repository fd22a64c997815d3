package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Parse reads the bytes of drover.toml. Its error has a line for each problem.
// The paths in the result are clean.
func Parse(data []byte) (Config, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", FileName, err)
	}
	// The document is first read without types, because decoding into Config
	// would stop at the first wrong one.
	var document map[string]any
	if err := toml.Unmarshal(data, &document); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return Config{}, fmt.Errorf("%s:%d: %s", FileName, line, strings.TrimPrefix(syntax.Error(), "toml: "))
		}
		return Config{}, fmt.Errorf("%s: %w", FileName, err)
	}
	var c Config
	var found problems
	found.checkTable(nil, document, reflect.TypeFor[Config]())
	sound, err := toml.Marshal(document)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", FileName, err)
	}
	if err := toml.Unmarshal(sound, &c); err != nil {
		return Config{}, fmt.Errorf("%s: %w", FileName, err)
	}
	c.validate(&found)
	if len(found) > 0 {
		return Config{}, found.locate(data)
	}
	return c, nil
}

// key is the path of a setting or table.
type key []string

func (k key) String() string { return strings.Join(k, ".") }

func (k key) child(name string) key { return append(slices.Clip(k), name) }

type problem struct {
	key  key
	text string
	line int
}

type problems []problem

func (p *problems) add(at key, format string, args ...any) {
	*p = append(*p, problem{key: at, text: fmt.Sprintf(format, args...)})
}

// locate gives each problem the line of its key, or else of the table around it.
func (p problems) locate(data []byte) error {
	lines := keyLines(data)
	for i := range p {
		for at := p[i].key; len(at) > 0 && p[i].line == 0; at = at[:len(at)-1] {
			p[i].line = lines[at.String()]
		}
	}
	slices.SortFunc(p, func(a, b problem) int { return cmp.Or(a.line-b.line, cmp.Compare(a.text, b.text)) })
	errs := make([]error, len(p))
	for i, each := range p {
		errs[i] = fmt.Errorf("%s:%d: %s: %s", FileName, each.line, each.key, each.text)
	}
	return errors.Join(errs...)
}

// keyLines finds the line on which each key first appears.
func keyLines(data []byte) map[string]int {
	lines := map[string]int{}
	var parser unstable.Parser
	parser.Reset(data)
	var table key
	line := 1
	var counted uint32 // the offset up to which lines are counted
	for parser.NextExpression() {
		expression := parser.Expression()
		var at key
		if expression.Kind == unstable.KeyValue {
			at = table
		}
		parts := expression.Key()
		for parts.Next() {
			part := parts.Node()
			line += bytes.Count(data[counted:part.Raw.Offset], []byte("\n"))
			counted = part.Raw.Offset
			at = at.child(string(part.Data))
			lines[at.String()] = cmp.Or(lines[at.String()], line)
		}
		if expression.Kind != unstable.KeyValue {
			table = at
		}
	}
	return lines
}
