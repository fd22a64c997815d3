package answers

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
)

const (
	// DefaultBound is the size of a store whose user has set none, in bytes.
	DefaultBound = 4 << 30
	// block is the room that a folder takes, and the unit in which a file does.
	block = 4 << 10
	// checksPerBound is how often, on average, a store is measured while it grows by its bound.
	checksPerBound = 20
	// abandoned is the age at which nobody is still writing a file, or about to lock it.
	abandoned = time.Hour
)

// Size is how much a store holds, or a pruning removed.
type Size struct {
	Answers int   `json:"answers"`
	Bytes   int64 `json:"bytes"`
}

func (s Store) boundPath() string { return filepath.Join(string(s), "bound.json") }
func (s Store) holdsDir() string  { return filepath.Join(string(s), "at-work") }

// Bound is the size to which the store is kept, in bytes.
func (s Store) Bound() (int64, error) {
	bound, found, err := durable.ReadJSON[int64](s.boundPath())
	if err != nil {
		return 0, fmt.Errorf("read the bound on stored answers; `drover answers --bound SIZE` sets it anew: %w", err)
	}
	if !found {
		return DefaultBound, nil
	}
	return bound, nil
}

// SetBound records another bound. It removes nothing.
func (s Store) SetBound(bytes int64) error {
	if err := durable.MkdirAll(string(s)); err != nil {
		return err
	}
	return durable.WriteJSON(s.boundPath(), bytes)
}

// Hold keeps every answer that is stored or used from now on, until release or the death of the process.
func (s Store) Hold(run string) (release func(), err error) {
	if err := os.MkdirAll(s.holdsDir(), 0o700); err != nil {
		return nil, fmt.Errorf("hold the run's answers: %w", err)
	}
	path := filepath.Join(s.holdsDir(), run)
	held, err := lease.Try(path)
	if err != nil {
		return nil, fmt.Errorf("hold the run's answers: %w", err)
	}
	return func() {
		_ = os.Remove(path) // Pruning takes what is left.
		held.Release()
	}, nil
}

// heldSince is when the oldest hold began.
func (s Store) heldSince() (time.Time, error) {
	since := time.Now()
	runs, err := names(s.holdsDir())
	for _, run := range runs {
		path := filepath.Join(s.holdsDir(), run)
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case !lease.Held(path):
			removeAbandoned(path)
		case info.ModTime().Before(since):
			since = info.ModTime()
		}
	}
	return since, err
}

func removeAbandoned(path string) {
	if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > abandoned {
		_ = os.Remove(path) // The next pruning tries again.
	}
}

// use is the room that an entry takes, and when it was last stored or reused.
type use struct {
	ref   Ref
	bytes int64
	at    time.Time
}

// room counts a folder for each entry, since most keys have one.
func room(size int64) int64 { return (size+block-1)/block*block + block }

func (s Store) uses() ([]use, Size, error) {
	refs, err := s.All()
	if err != nil {
		return nil, Size{}, err
	}
	var uses []use
	var size Size
	for _, ref := range refs {
		info, err := os.Lstat(s.path(ref))
		if err != nil {
			continue // It was pruned meanwhile.
		}
		uses = append(uses, use{ref: ref, bytes: room(info.Size()), at: info.ModTime()})
		size.Answers++
		size.Bytes += room(info.Size())
	}
	return uses, size, nil
}

// Measure counts the answers, and the room that they take on disk.
func (s Store) Measure() (Size, error) {
	_, size, err := s.uses()
	return size, err
}

// Prune removes the least recently used answers until the rest fit in bytes. It leaves those that are held.
func (s Store) Prune(bytes int64) (removed, kept Size, err error) {
	held, err := s.heldSince()
	if err != nil {
		return Size{}, Size{}, err
	}
	uses, kept, err := s.uses()
	if err != nil {
		return Size{}, Size{}, err
	}
	partials, _ := fs.Glob(os.DirFS(string(s)), "??/*/"+partialPrefix+"*")
	for _, partial := range partials {
		removeAbandoned(filepath.Join(string(s), partial))
	}
	slices.SortFunc(uses, func(a, b use) int { return a.at.Compare(b.at) })
	for _, u := range uses {
		if kept.Bytes <= bytes || !u.at.Before(held) {
			break
		}
		if err := os.Remove(s.path(u.ref)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return removed, kept, fmt.Errorf("remove a stored answer: %w", err)
		}
		_ = os.Remove(s.keyDir(u.ref.Key)) // It stays if the question has other answers.
		removed = Size{removed.Answers + 1, removed.Bytes + u.bytes}
		kept = Size{kept.Answers - 1, kept.Bytes - u.bytes}
	}
	return removed, kept, nil
}

// keepBound prunes now and then, after an entry was added. Measuring reads every name, and a running
// total would need a lock and a sync for each answer. So the entry's checksum draws a lot, weighted by its size.
func (s Store) keepBound(added Ref, size int) {
	bound, err := s.Bound()
	if err != nil {
		slog.Warn("stored answers are not pruned", "error", err)
		return
	}
	lot, _ := strconv.ParseInt(added.ID[:15], 16, 64)
	if lot%max(bound/checksPerBound, 1) >= room(int64(size)) {
		return
	}
	if _, _, err := s.Prune(bound); err != nil {
		slog.Warn("stored answers are not pruned", "error", err)
	}
}
