package workflow

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/finding"
)

// Previous is a target's last result.
type Previous struct {
	Revision string
	Files    Files
	// Reason is why the target runs again.
	Reason model.Rerun
	// MissingSubmodules are those that its source lacked. A workflow does not see them.
	MissingSubmodules []string
	// ReadParams says that the target's params may have shaped it.
	ReadParams bool
	// The rest is its provenance's. A workflow does not see it.
	Method   string
	Findings *finding.Tracking
	Run      string
	Steps    []model.AnsweredStep
	Masked   map[string][]string
}

// Changes are how the source differs from the one that Previous describes.
type Changes struct {
	Paths []string
	Diff  string
	// Truncated says that Paths or Diff lacks some of them.
	Truncated bool
}

// storedPrevious is how a controller hands Previous to a pinned child.
type storedPrevious struct {
	Revision string      `json:"revision"`
	Reason   model.Rerun `json:"reason,omitempty"`
	Missing  []string    `json:"missing_submodules,omitempty"`
	Params   bool        `json:"read_params,omitempty"`

	Method   string               `json:"method,omitempty"`
	Findings *finding.Tracking    `json:"findings,omitempty"`
	Run      string               `json:"run,omitempty"`
	Steps    []model.AnsweredStep `json:"steps,omitempty"`
	Masked   map[string][]string  `json:"masked,omitempty"`
	// Files has every file, since older children read nothing else.
	Files Files `json:"files"`
	// Exact repeats the files whose name or content a JSON string cannot hold.
	Exact []exactFile `json:"exact,omitempty"`
}

type exactFile struct {
	Name    []byte `json:"name"`
	Content []byte `json:"content"`
}

// MarshalJSON implements json.Marshaler.
func (p Previous) MarshalJSON() ([]byte, error) {
	stored := storedPrevious{
		Revision: p.Revision, Reason: p.Reason, Missing: p.MissingSubmodules, Params: p.ReadParams, Files: p.Files,
		Method: p.Method, Findings: p.Findings, Run: p.Run, Steps: p.Steps, Masked: p.Masked,
	}
	for _, name := range slices.Sorted(maps.Keys(p.Files)) {
		if !utf8.ValidString(name) || !utf8.ValidString(p.Files[name]) {
			stored.Exact = append(stored.Exact, exactFile{Name: []byte(name), Content: []byte(p.Files[name])})
		}
	}
	data, err := json.Marshal(stored)
	if err != nil {
		return nil, fmt.Errorf("encode the previous result: %w", err)
	}
	return data, nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Previous) UnmarshalJSON(data []byte) error {
	var stored storedPrevious
	if err := json.Unmarshal(data, &stored); err != nil {
		return fmt.Errorf("decode the previous result: %w", err)
	}
	*p = Previous{
		Revision: stored.Revision, Reason: stored.Reason, MissingSubmodules: stored.Missing,
		ReadParams: stored.Params, Files: Files{}, Method: stored.Method, Findings: stored.Findings,
		Run: stored.Run, Steps: stored.Steps, Masked: stored.Masked,
	}
	maps.Copy(p.Files, stored.Files)
	// Converting to runes replaces each stray byte just as JSON did.
	for _, file := range stored.Exact {
		delete(p.Files, string([]rune(string(file.Name))))
	}
	for _, file := range stored.Exact {
		p.Files[string(file.Name)] = string(file.Content)
	}
	return nil
}

// isText reports whether content is text, to which an editor may have added a byte-order mark or CRLFs.
func isText(content string) bool {
	return utf8.ValidString(content) && !strings.ContainsRune(content, 0)
}
