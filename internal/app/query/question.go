// Package query turns one question into a prompt-only method, in a private
// workspace of its own or in the user's.
package query

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"
	"unicode"
	"unicode/utf8"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/config"
	"github.com/drover-cli/drover/internal/workspace/locator"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// guidance follows the question in the prompt.
const guidance = `Answer this about the source, in report.md. Give the answer in the first sentence, then the evidence
in a few lines, with the files that show it. If the source does not settle it, say so.
`

// findingsSchema is part of the questions that use it, so an edit to it has users pay for their answers again.
//
//go:embed findings.schema.json
var findingsSchema []byte

// Question is what is asked of every target.
type Question struct {
	text string
	// schema is indented JSON, or nil.
	schema []byte
}

// New checks a question and its JSON Schema file, which may be "". How either
// was spaced or saved makes no other question of it.
func New(text, schemaFile string) (Question, error) {
	q := Question{text: strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))}
	switch {
	case q.text == "":
		return q, errors.New("the question is empty")
	case !utf8.ValidString(q.text):
		return q, errors.New("the question is not UTF-8 text")
	case isTarget(q.text):
		return q, fmt.Errorf("%s looks like a target; the question comes first, in quotes", locator.Redact(q.text))
	case schemaFile == "":
		return q, nil
	}
	data, err := os.ReadFile(schemaFile)
	if err != nil {
		return q, fmt.Errorf("read the schema: %w", err)
	}
	data, err = workflow.SchemaText(data)
	if err != nil {
		return q, fmt.Errorf("the schema %s: %w", schemaFile, err)
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, data, "", "  "); err != nil {
		return q, fmt.Errorf("the schema %s is not valid JSON: %w", schemaFile, err)
	}
	q.schema = append(indented.Bytes(), '\n')
	_, err = workflow.Load(q.method(), "")
	if problem, ok := errors.AsType[*workflow.Error](err); ok {
		err = fmt.Errorf("the schema %s: %s", schemaFile, problem.Message)
	}
	return q, err
}

// ForFindings is the question with the schema of a plain list of findings.
func (q Question) ForFindings() Question {
	q.schema = findingsSchema
	return q
}

// AsksForFindings reports whether the question's schema has findings.
func (q Question) AsksForFindings() bool {
	return q.schema != nil && slices.Contains(properties(q.schema), "findings")
}

// isTarget catches a forgotten question, which would be paid for as it stands.
func isTarget(text string) bool {
	if strings.ContainsFunc(text, unicode.IsSpace) {
		return false
	}
	_, notRemote := locator.Remote(text)
	return notRemote == nil || strings.ContainsAny(text[:1], "./~") && durable.Exists(text)
}

// method is the folder of the method that asks the question.
func (q Question) method() fstest.MapFS {
	folder := fstest.MapFS{"prompt.md": {Data: []byte(q.text + "\n\n" + guidance)}}
	if q.schema != nil {
		folder["schema.json"] = &fstest.MapFile{Data: q.schema}
	}
	return folder
}

// Save writes the question as a method of the workspace at root, and returns its
// folder there. It overwrites nothing, and saving the same question again is no error.
func (q Question) Save(root, name string) (string, error) {
	if err := config.CheckName(name); err != nil {
		return "", err
	}
	folder := config.MethodsFolder + "/" + name
	dir := filepath.Join(root, folder)
	if durable.Exists(dir) {
		if !q.isIn(os.DirFS(dir)) {
			return "", fmt.Errorf("%s exists already and is left as it is; choose another name for --save", folder)
		}
		return folder, nil
	}
	if err := os.CopyFS(dir, q.method()); err != nil {
		return "", fmt.Errorf("write the method %s: %w", name, err)
	}
	return folder, durable.SyncTree(dir)
}

func (q Question) isIn(folder fs.FS) bool {
	own := q.method()
	for name, file := range own {
		if data, err := fs.ReadFile(folder, name); err != nil || !bytes.Equal(data, file.Data) {
			return false
		}
	}
	entries, err := fs.ReadDir(folder, ".")
	return err == nil && len(entries) == len(own)
}
