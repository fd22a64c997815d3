// Package sharing carries stored answers between machines, through the workspace's origin.
//
// Each target has one ref there, whose commit holds the target's newest answers as files named
// KEY/ID. The commit has no parent, so an answer that is dropped leaves no history behind.
package sharing

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/engine/answers"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace"
)

const (
	originRefs = "refs/drover/answers/"
	// copyRefs holds a clone's copies of those.
	copyRefs = "refs/drover/origin/drover/answers/"
)

// What origin holds for one target, at most.
const (
	MaxAnswers = 200
	MaxBytes   = 16 << 20
)

// Exchange is between a user's store and a workspace's origin. It is safe for concurrent use.
type Exchange struct {
	Workspace workspace.Workspace
	Store     answers.Store
}

// Pulled counts what a pull found.
type Pulled struct {
	// Added were new to the store.
	Added int `json:"pulled"`
	// Refused were damaged, misplaced, beyond the bounds or of a newer format.
	Refused int `json:"refused"`
}

// parcelled is an answer as it travels.
type parcelled struct {
	ref  answers.Ref
	at   time.Time
	data []byte
}

// refName ends the name of a target's ref.
func refName(identity string) string { return strings.TrimSuffix(answers.TargetPrefix(identity), "-") }

// PullAll adds all of origin's answers to the store.
func (x Exchange) PullAll(ctx context.Context) (Pulled, error) { return x.pull(ctx, "") }

// Pull adds origin's answers about one target to the store.
func (x Exchange) Pull(ctx context.Context, identity string) (Pulled, error) {
	return x.pull(ctx, refName(identity))
}

func (x Exchange) pull(ctx context.Context, prefix string) (done Pulled, err error) {
	tips, err := x.fetch(ctx, prefix)
	if err != nil || len(tips) == 0 {
		return done, err
	}
	reader, err := x.Workspace.Git().OpenReader(ctx)
	if err != nil {
		return done, err
	}
	defer reader.Close()
	for name, commit := range tips {
		sound, refused, err := unpack(reader, name, commit)
		if err != nil {
			return done, err
		}
		done.Refused += refused
		for _, answer := range sound {
			_, added, err := x.Store.Import(answer.data)
			if err != nil {
				return done, err
			}
			if added {
				done.Added++
			}
		}
	}
	return done, nil
}

// fetch maps the names of origin's refs that begin with prefix to their commits, which are then in this clone.
func (x Exchange) fetch(ctx context.Context, prefix string) (map[string]string, error) {
	// Two fetches into one clone would fail on each other's ref locks.
	lock, err := git.Lock(ctx, x.Workspace.CommonDir, "answers-fetch")
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	repo := x.Workspace.Git()
	pattern := prefix + "*"
	if err := repo.Mirror(ctx, "+"+originRefs+pattern+":"+copyRefs+pattern); err != nil {
		return nil, fmt.Errorf("fetch the answers from the remote named origin: %w", err)
	}
	copies, err := repo.Tips(ctx, copyRefs+pattern)
	if err != nil {
		return nil, err
	}
	tips := make(map[string]string, len(copies))
	for ref, commit := range copies {
		tips[strings.TrimPrefix(ref, copyRefs)] = commit
	}
	return tips, nil
}

// unpack reads the commit of a target's ref. It trusts nothing there: an answer is sound only
// if it is whole, lies under its own name, is about that target, and is within the bounds.
func unpack(reader *git.Reader, name, commit string) (sound []parcelled, refused int, err error) {
	folder, err := reader.Folder(commit + "^{tree}")
	if err != nil {
		return nil, 0, fmt.Errorf("read %s of origin: %w", originRefs+name, err)
	}
	paths := slices.Sorted(maps.Keys(folder))
	paths = paths[:min(len(paths), MaxAnswers)]
	oids := make([]string, len(paths))
	for i, path := range paths {
		oids[i] = folder[path].OID
	}
	room := int64(MaxBytes)
	err = reader.Each(oids, func(i int, object git.Object) error {
		if object.Size > room {
			return nil
		}
		room -= object.Size
		data, err := object.Bytes()
		if err != nil {
			return err
		}
		ref, entry, damage := answers.Decode(data)
		if damage == nil && ref.String() == paths[i] && refName(entry.Target) == name {
			sound = append(sound, parcelled{ref: ref, at: entry.Origin.At, data: data})
		}
		return nil
	})
	if err != nil {
		return nil, 0, fmt.Errorf("read %s of origin: %w", originRefs+name, err)
	}
	return sound, len(folder) - len(sound), nil
}
