package worker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// A provider's cache has a prefix only once a reply to it has begun, so workers that start together would
// each pay to write it. Each prefix has a file here: the first worker holds its lock until its reply begins,
// and then writes to it. All of this only saves money, so no failure in it stops a request.

const (
	// cacheLife is how long Anthropic keeps a prefix after its last use, and OpenAI at least.
	cacheLife = 5 * time.Minute
	// smallestCached is the size in bytes of the shortest prefix that any model has cached: 1,024 tokens.
	smallestCached = 1024 * chat.FewBytesPerToken
	// longestWait bounds the wait for another worker's reply to begin.
	longestWait = 15 * time.Second
)

// warming is a first request's part in filling the cache. The zero value has none.
type warming struct {
	files []string
	locks []*lease.Lease
}

// prefixFiles names the prefixes that a conversation's first request may share with others, shortest first.
func (w *worker) prefixFiles() (files []string) {
	if len(w.talk.messages) != 1 || w.order.Payer.Dir == "" {
		return nil
	}
	digest := sha256.New()
	fmt.Fprintln(digest, w.order.Endpoint.BaseURL, harness.Unguessable(w.key), w.order.Profile.Model, w.order.Delegates)
	size := w.talk.prefixBytes() - len(w.talk.system)
	for _, part := range []string{w.talk.system, w.talk.messages[0].Lead} {
		fmt.Fprintln(digest, part)
		size += len(part)
		if part != "" && size >= smallestCached {
			files = append(files, filepath.Join(w.order.Payer.Dir, "cached", fmt.Sprintf("%.12x", digest.Sum(nil))))
		}
	}
	return files
}

// awaitCache returns when each prefix is in the cache, or is this request's to put there.
func awaitCache(ctx context.Context, files []string) *warming {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	own := &warming{files: files}
	for _, file := range files {
		if isCached(file) || os.MkdirAll(filepath.Dir(file), 0o700) != nil {
			continue
		}
		lock, err := lease.Wait(ctx, file)
		switch {
		case err != nil:
		case isCached(file):
			lock.Release()
		default:
			own.locks = append(own.locks, lock)
		}
	}
	return own
}

func isCached(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Size() > 0 && time.Since(info.ModTime()) < cacheLife
}

// begun says that the reply has begun. It may be called again.
func (w *warming) begun() {
	for _, file := range w.files {
		_ = os.WriteFile(file, []byte("\n"), 0o600)
	}
	wrote := len(w.locks) > 0
	w.release()
	if wrote {
		removeStale(filepath.Dir(w.files[0]))
	}
	w.files = nil
}

func (w *warming) release() {
	for _, lock := range w.locks {
		lock.Release()
	}
	w.locks = nil
}

// removeStale keeps prompts that name their target from leaving a file each.
func removeStale(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 2*cacheLife {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
