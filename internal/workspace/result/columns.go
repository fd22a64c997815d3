package result

import (
	"maps"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/workspace/locator"
)

// ListColumns are the list's own columns of a target, as every table, export and provenance has them.
// They are the queued params if there are any, since an edit to a column makes no new result unless the
// workflow reads it, and else those that the result recorded. A column that is named like a secret is left out.
func ListColumns(queued target.Params, recorded map[string]string) map[string]string {
	columns := queued.Map()
	if len(columns) == 0 {
		maps.Copy(columns, recorded)
	}
	maps.DeleteFunc(columns, func(name, _ string) bool { return locator.NamesSecret(name) })
	return columns
}

// RecordedColumns are the list's columns when the result was made. An older result has only its params.
func (p Provenance) RecordedColumns() map[string]string {
	if len(p.Columns) > 0 {
		return p.Columns
	}
	return p.Params
}
