package git

import (
	"context"
	"strings"
)

// Swap moves a ref from Old to New. An empty Old means that the ref does not exist.
type Swap struct{ Ref, Old, New string }

// SwapOnOrigin moves refs of drover's own on origin, to any commit. One that is no
// longer at its Old stays where it is and fails the call, though the others move.
func (r Repo) SwapOnOrigin(ctx context.Context, swaps []Swap) error {
	var args []string
	for _, swap := range swaps {
		args = append(args, "--force-with-lease="+swap.Ref+":"+swap.Old, swap.New+":"+swap.Ref)
	}
	return r.PushRefs(ctx, args...)
}

// Tips maps the local refs that match a pattern to the objects that they name.
func (r Repo) Tips(ctx context.Context, pattern string) (map[string]string, error) {
	out, err := r.run(ctx, nil, "for-each-ref", "--format=%(refname) %(objectname)", pattern)
	if err != nil {
		return nil, err
	}
	tips := map[string]string{}
	for line := range strings.Lines(string(out)) {
		ref, oid, _ := strings.Cut(strings.TrimSpace(line), " ")
		tips[ref] = oid
	}
	return tips, nil
}
