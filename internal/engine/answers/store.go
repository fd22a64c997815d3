// Package answers keeps what workers have answered, by content and apart from any run, so that no
// question is paid for twice. Each answer is one checksummed file, KK/KEY/ID. There is no index, so a
// look-up costs the same in a store of any size, and a damaged file costs that answer alone.
package answers

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// partialPrefix begins the name of a file that is being written.
const partialPrefix = "partial-"

// Store is the folder of a user's answers. It is made when the first one is stored.
type Store string

// In names the store under the root of all state, which is state.Root or state.Dir.Root.
func In(root string) Store { return Store(filepath.Join(root, "answers")) }

// Stored is an entry with its name.
type Stored struct {
	Ref Ref
	Entry
	// Bytes are as Export gives them.
	Bytes []byte
}

func (s Store) keyDir(key Key) string { return filepath.Join(string(s), string(key[:2]), string(key)) }

func (s Store) path(ref Ref) string { return filepath.Join(s.keyDir(ref.Key), ref.ID) }

// Put stores an entry. Storing the same one again only counts as a use of it.
func (s Store) Put(e Entry) (Ref, error) {
	ref, data, err := encode(e)
	if err != nil {
		return Ref{}, err
	}
	added, err := s.write(ref, data)
	if err == nil && !added {
		s.Touch(ref)
	}
	return ref, err
}

// Import stores what Export gave, here or on another machine, and reports whether it is new.
// Bytes that are not a whole entry are refused with ErrDamaged.
func (s Store) Import(data []byte) (ref Ref, added bool, err error) {
	ref, _, err = Decode(data)
	if err != nil {
		return Ref{}, false, err
	}
	added, err = s.write(ref, data)
	return ref, added, err
}

// write also replaces a damaged copy of the entry.
func (s Store) write(ref Ref, data []byte) (added bool, err error) {
	if _, err := s.Export(ref); err == nil {
		return false, nil
	}
	err = s.replace(ref, data)
	if errors.Is(err, fs.ErrNotExist) {
		// A pruning took the key's folder while it was empty.
		err = s.replace(ref, data)
	}
	if err != nil {
		return false, fmt.Errorf("store an answer: %w", err)
	}
	s.keepBound(ref, len(data))
	return true, nil
}

// replace syncs the bytes but not the name, since every paid launch waits for this. If a power cut
// takes the name, the run's replay stores the answer again.
func (s Store) replace(ref Ref, data []byte) error {
	crash.Point("before store answer")
	if err := os.MkdirAll(s.keyDir(ref.Key), 0o700); err != nil {
		return fmt.Errorf("make its folder: %w", err)
	}
	file, err := os.CreateTemp(s.keyDir(ref.Key), partialPrefix)
	if err != nil {
		return fmt.Errorf("create its file: %w", err)
	}
	_, writeErr := file.Write(data)
	syncErr := file.Sync()
	closeErr := file.Close()
	if err := errors.Join(writeErr, syncErr, closeErr); err != nil {
		_ = os.Remove(file.Name()) // Pruning takes what is left.
		return err
	}
	crash.Point("before rename answer")
	if err := os.Rename(file.Name(), s.path(ref)); err != nil {
		return fmt.Errorf("name its file: %w", err)
	}
	crash.Point("after store answer")
	return nil
}

// Touch notes that an entry was used. Failing to costs no more than its place among the recently used.
func (s Store) Touch(ref Ref) { _ = os.Chtimes(s.path(ref), time.Time{}, time.Now()) }

// Has reports whether there is a file for the entry, without reading it.
func (s Store) Has(ref Ref) bool { return ref.Valid() && durable.Exists(s.path(ref)) }

// Export returns an entry's bytes. The error is ErrDamaged, or fs.ErrNotExist if it is gone.
func (s Store) Export(ref Ref) ([]byte, error) {
	data, _, err := s.read(ref)
	return data, err
}

func (s Store) read(ref Ref) ([]byte, Entry, error) {
	if !ref.Valid() {
		return nil, Entry{}, fmt.Errorf("read answer %q: %w", ref, fs.ErrNotExist)
	}
	data, err := os.ReadFile(s.path(ref))
	if err != nil {
		return nil, Entry{}, fmt.Errorf("read an answer: %w", err)
	}
	found, entry, err := Decode(data)
	if err != nil || found != ref {
		return nil, Entry{}, fmt.Errorf("%s: %w", s.path(ref), ErrDamaged)
	}
	return data, entry, nil
}

// Find returns the answers to a question, newest first. It passes over any that it cannot read,
// and those that --force has replaced, which would else come back when the newer ones no longer fit.
func (s Store) Find(key Key) []Stored {
	refs, err := s.refs(key)
	if err != nil {
		slog.Warn("stored answers cannot be listed", "error", err)
	}
	return withoutReplaced(s.Load(refs))
}

// withoutReplaced takes answers to one question, newest first.
func withoutReplaced(found []Stored) []Stored {
	i := slices.IndexFunc(found, func(stored Stored) bool { return stored.Origin.Force != "" })
	if i < 0 {
		return found
	}
	// One command may have bought several, also in more than one run.
	end := i
	for end < len(found) && found[end].Origin.Force == found[i].Origin.Force {
		end++
	}
	return found[:end]
}

// Load returns those of the entries that can be read, newest first.
func (s Store) Load(refs []Ref) []Stored {
	var found []Stored
	for _, ref := range refs {
		data, entry, err := s.read(ref)
		if err != nil {
			slog.Warn("a stored answer is passed over", "error", err)
			continue
		}
		found = append(found, Stored{Ref: ref, Entry: entry, Bytes: data})
	}
	slices.SortStableFunc(found, func(a, b Stored) int { return b.Origin.At.Compare(a.Origin.At) })
	return found
}

// List names the entries of the target with that identity. It reads none of them.
func (s Store) List(target string) ([]Ref, error) {
	prefix := TargetPrefix(target)
	return s.listShard(prefix[:2], prefix)
}

// All names every entry. It reads none of them.
func (s Store) All() ([]Ref, error) {
	shards, err := names(string(s))
	if err != nil {
		return nil, err
	}
	var all []Ref
	for _, shard := range shards {
		if len(shard) != 2 {
			continue
		}
		refs, err := s.listShard(shard, shard)
		if err != nil {
			return nil, err
		}
		all = append(all, refs...)
	}
	return all, nil
}

func (s Store) listShard(shard, prefix string) ([]Ref, error) {
	keys, err := names(filepath.Join(string(s), shard))
	if err != nil {
		return nil, err
	}
	var all []Ref
	for _, key := range keys {
		if !strings.HasPrefix(key, prefix) || !keyForm.MatchString(key) {
			continue
		}
		refs, err := s.refs(Key(key))
		if err != nil {
			return nil, err
		}
		all = append(all, refs...)
	}
	return all, nil
}

func (s Store) refs(key Key) ([]Ref, error) {
	ids, err := names(s.keyDir(key))
	var refs []Ref
	for _, id := range ids {
		if idForm.MatchString(id) {
			refs = append(refs, Ref{Key: key, ID: id})
		}
	}
	return refs, err
}

// names lists a folder, which is empty if it is missing.
func names(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list stored answers: %w", err)
	}
	found := make([]string, len(entries))
	for i, entry := range entries {
		found[i] = entry.Name()
	}
	return found, nil
}
