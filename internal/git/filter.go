package git

import "context"

// filtering is for commands that run the user's filters. Those get none of our
// locks, since one may start a key agent that lives on.
func (r Repo) filtering() Repo {
	r.Hold = nil
	return r
}

// WorkingContent is what git would write to the working copy for a blob at path.
func (r Repo) WorkingContent(ctx context.Context, path, oid string) ([]byte, error) {
	return r.filtering().run(ctx, nil, "cat-file", "--filters", "--path="+path, oid)
}
