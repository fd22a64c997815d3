package findings

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// verdictsSuffix names the file of a result's verdicts, after its folder. The file lies beside the folder, so that it
// is no edit of the result, and among the results, so that it moves and is encrypted with them.
const verdictsSuffix = ".dismissed.json"

// verdictsFormat stays in users' histories for ever, so fields may be added but never changed.
const verdictsFormat = 1

// Verdict is a person's dismissal of a finding. Its commit says who gave it, and when.
type Verdict struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
	// CodeChanged is the finding's at the time. The verdict holds while the two are equal.
	CodeChanged string `json:"code_changed,omitempty"`
}

type storedVerdicts struct {
	Format    int       `json:"format"`
	Dismissed []Verdict `json:"dismissed"`
}

// readVerdicts returns them by id. A file that cannot be read is an error, since dismissed findings would come back.
func readVerdicts(ctx context.Context, repo git.Repo, file result.Stored) ([]Verdict, error) {
	if len(file.Data) == 0 {
		return nil, nil
	}
	data, err := file.JSON(ctx, repo)
	if err != nil {
		return nil, err
	}
	var stored storedVerdicts
	err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &stored)
	if stored.Format > verdictsFormat {
		return nil, fmt.Errorf("%s was %w; upgrade drover", file.Path, result.ErrNewerFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is unreadable (%w): repair it and commit", file.Path, err)
	}
	sortVerdicts(stored.Dismissed)
	return stored.Dismissed, nil
}

func sortVerdicts(verdicts []Verdict) {
	slices.SortStableFunc(verdicts, func(a, b Verdict) int { return strings.Compare(a.ID, b.ID) })
}

// encodeVerdicts returns nil for none.
func encodeVerdicts(verdicts []Verdict) []byte {
	if len(verdicts) == 0 {
		return nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(storedVerdicts{verdictsFormat, verdicts}) // strings cannot fail to encode
	return text.Bytes()
}

func (r *Result) verdictOn(id string) (Verdict, bool) {
	at, found := slices.BinarySearchFunc(r.verdicts, id, func(v Verdict, id string) int {
		return strings.Compare(v.ID, id)
	})
	if !found {
		return Verdict{}, false
	}
	return r.verdicts[at], true
}

func (r *Result) isDismissed(f finding.Tracked) bool {
	verdict, found := r.verdictOn(f.ID)
	return found && verdict.CodeChanged == f.CodeChanged
}
