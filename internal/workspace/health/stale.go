package health

import (
	"context"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/config"
	"github.com/drover-cli/drover/internal/workspace/method"
)

type methodKey struct {
	commit, name, profile string
	// history is for an outcome that an older drover made.
	history bool
}

// selected is a method as a commit has it.
type selected struct {
	method model.Method
	// gone says that the commit has no such method, and err why it cannot run it.
	gone bool
	err  error
}

type staleKey struct {
	methodKey
	version model.MethodVersion
}

// staleness holds an outcome to the method at tip, with the profile that made it.
// It is one mark or none.
func (c *Checker) staleness(ctx context.Context, tip, name string, made method.Made) model.Marks {
	key := staleKey{methodKey{tip, name, made.Profile, made.Answers == ""}, made.MethodVersion}
	marks, known := c.stale[key]
	if known {
		return marks
	}
	switch now := c.selectMethod(ctx, key.methodKey); {
	case now.gone:
		// The results of a method that is gone have nothing to be held to.
	case now.err != nil:
		cause, _, _ := strings.Cut(now.err.Error(), "\n")
		marks = model.Marks{{Kind: model.Stale, Detail: "the method no longer runs as it did: " + cause}}
	case !now.method.Accepts(made.MethodVersion):
		marks = model.Marks{{Kind: model.Stale, Detail: model.Some(method.Changes(ctx, c.ws, now.method, made)) + " changed"}}
	}
	c.stale[key] = marks
	return marks
}

func (c *Checker) selectMethod(ctx context.Context, key methodKey) selected {
	now, known := c.methods[key]
	if known {
		return now
	}
	selection := method.Selection{
		Method: key.name, Profile: key.profile, Revision: key.commit, Checked: true, History: key.history,
	}
	now.method, now.err = method.Select(ctx, c.ws, selection, "")
	if now.err != nil {
		entries, err := c.ws.Git().ListTree(ctx, key.commit, config.MethodsFolder+"/"+key.name)
		now.gone = err != nil || len(entries) == 0
	}
	now.method = method.Assumptions(c.state.Assumptions()).Apply(ctx, c.ws, now.method)
	c.methods[key] = now
	return now
}
