package findings

import (
	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// Permalinks returns what gives the link to a place in a result's source, or "" if no page is sure to show it.
// forges are the kinds of server that the settings name.
func Permalinks(p result.Provenance, forges map[string]string) func(finding.Evidence) string {
	links := newLinker(p, forges)
	return func(e finding.Evidence) string { return links.to(e, p.Source.Revision) }
}
