package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/sys/durable"
)

// importRef is the branch that fast-import builds on. Each script ends by
// resetting it to nothing, so it is never written.
const importRef = "refs/drover/import"

// NotFolderError means that a file, link or submodule is where a folder is needed.
type NotFolderError struct{ Path string }

func (e *NotFolderError) Error() string { return e.Path + " is not a plain folder" }

// Series builds a run of commits, each of which replaces one folder. It writes
// a script for git fast-import, which Store runs. It moves no ref. No commit's
// folder may be in another's.
type Series struct {
	repo      Repo
	reader    *Reader
	commonDir string
	base      string
	// listings has the folders of base that have been read, so that a large one is read once.
	listings map[string]map[string]Blob
	// The script is in a file that has no name, since it may not fit in memory.
	file    *os.File
	script  *bufio.Writer // keeps its first error for Flush
	commits int
}

// NewSeries starts a series on top of the commit base. The caller holds the
// repository's lock and closes the series.
func (r Repo) NewSeries(reader *Reader, commonDir, base string) (*Series, error) {
	dir, err := OwnDir(commonDir)
	if err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, "import"))
	if err != nil {
		return nil, fmt.Errorf("prepare the commits: %w", err)
	}
	_ = os.Remove(file.Name()) // or the next series reuses it
	s := &Series{
		repo:      r,
		reader:    reader,
		commonDir: commonDir,
		base:      base,
		listings:  map[string]map[string]Blob{},
		file:      file,
		script:    bufio.NewWriter(file),
	}
	fmt.Fprintf(s.script, "reset %s\nfrom %s\n\n", importRef, base)
	return s, nil
}

// Close frees what the series holds.
func (s *Series) Close() { _ = s.file.Close() }

// Folder lists what the base commit has under folder, or returns a *NotFolderError.
func (s *Series) Folder(folder string) (Folder, error) {
	dir, tree := ".", s.base+"^{tree}"
	for name := range strings.SplitSeq(folder, "/") {
		listing, err := s.listing(dir, tree)
		if err != nil {
			return nil, err
		}
		dir = path.Join(dir, name)
		child, found := listing[name]
		if !found {
			return Folder{}, nil
		}
		if child.Mode != modeTree {
			return nil, &NotFolderError{dir}
		}
		tree = child.OID
	}
	return s.reader.Folder(tree)
}

func (s *Series) listing(dir, tree string) (map[string]Blob, error) {
	if listing, known := s.listings[dir]; known {
		return listing, nil
	}
	data, err := s.reader.Content(tree)
	if err != nil {
		return nil, err
	}
	entries, err := parseTree(HashOf(s.base), data)
	if err != nil {
		return nil, fmt.Errorf("read %s at %.12s: %w", dir, s.base, err)
	}
	listing := make(map[string]Blob, len(entries))
	for _, entry := range entries {
		listing[entry.Path] = Blob{entry.Mode, entry.OID}
	}
	s.listings[dir] = listing
	return listing, nil
}

// Commit adds a commit in which folder, which Folder has accepted, holds exactly files.
func (s *Series) Commit(folder string, files map[string]string, who Authorship, message string) {
	s.commits++
	now := time.Now()
	when := fmt.Sprintf("%d %s", now.Unix(), now.Format("-0700"))
	fmt.Fprintf(s.script, "commit %s\nmark :%d\n", importRef, s.commits)
	fmt.Fprintf(s.script, "author %s %s\ncommitter %s %s\n", who.Author, when, who.Committer, when)
	writeData(s.script, message)
	fmt.Fprintf(s.script, "D %s\n", quotePath(folder))
	writeFiles(s.script, folder, files)
	fmt.Fprintf(s.script, "\nget-mark :%d\n", s.commits)
}

// Store puts the commits in the repository as one synced pack, which gc spares
// until ReleasePacks. It returns their ids in order. There must be at least one.
func (s *Series) Store(ctx context.Context) ([]string, error) {
	// Git works in an object folder of its own, so gc meets nothing unfinished and a kill leaves nothing scattered.
	incoming := filepath.Join(s.commonDir, "objects", "drover-incoming")
	if err := os.RemoveAll(incoming); err != nil {
		return nil, fmt.Errorf("remove the objects of an interrupted import: %w", err)
	}
	defer func() { _ = os.RemoveAll(incoming) }()
	repo, err := s.repo.withObjectsIn(incoming, s.commonDir)
	if err != nil {
		return nil, err
	}
	commits, err := s.runScript(ctx, repo)
	if err != nil {
		return nil, err
	}
	// fast-import leaves out what some pack has already, even an unreachable object that gc is about to
	// drop. So the pack that is kept is made anew, from all that the commits add to the base.
	added := strings.NewReader(commits[len(commits)-1] + "\n^" + s.base + "\n")
	prefix := filepath.Join(incoming, "pack")
	args := unattended("pack-objects", "--quiet", "--revs", "--window=0", "--delta-base-offset", prefix)
	names, err := repo.run(ctx, added, args...)
	if err != nil {
		return nil, err
	}
	packs := filepath.Join(s.commonDir, "objects", "pack")
	if err := durable.MkdirAll(packs); err != nil {
		return nil, fmt.Errorf("store the commits: %w", err)
	}
	for name := range strings.FieldsSeq(string(names)) { // more than one only under pack.packSizeLimit
		if err := installPack(incoming, packs, "pack-"+name); err != nil {
			return nil, fmt.Errorf("store the commits: %w", err)
		}
	}
	if err := durable.Sync(packs); err != nil {
		return nil, fmt.Errorf("store the commits: %w", err)
	}
	slog.Debug("stored commits", "count", len(commits), "base", s.base)
	return commits, nil
}

func (s *Series) runScript(ctx context.Context, repo Repo) ([]string, error) {
	fmt.Fprintf(s.script, "reset %s\n\ndone\n", importRef)
	if err := s.script.Flush(); err != nil {
		return nil, fmt.Errorf("prepare the commits: %w", err)
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return nil, fmt.Errorf("prepare the commits: %w", err)
	}
	// Its pack is temporary, so it is not synced. With ignoreCase it would take one folder for another.
	args := unattended("-c", "core.fsync=none", "-c", "core.ignoreCase=false", "-c", "fastimport.unpackLimit=0",
		"fast-import", "--quiet", "--done")
	out, err := repo.run(ctx, s.file, args...)
	if err != nil {
		return nil, err
	}
	commits := strings.Fields(string(out))
	if len(commits) != s.commits {
		return nil, fmt.Errorf("git fast-import made %d of %d commits", len(commits), s.commits)
	}
	return commits, nil
}

// writeFiles adds files under folder to the commit that a fast-import script is making.
func writeFiles(script io.Writer, folder string, files map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(script, "M %s inline %s\n", ModeFile, quotePath(path.Join(folder, name)))
		writeData(script, files[name])
	}
}

// writeData gives the length first, so that no text can be taken for a command.
func writeData(script io.Writer, data string) {
	fmt.Fprintf(script, "data %d\n", len(data))
	_, _ = io.WriteString(script, data)
	fmt.Fprintln(script)
}

var pathEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quotePath(name string) string { return `"` + pathEscapes.Replace(name) + `"` }
