package evidence

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/logfile"
	"github.com/drover-cli/drover/internal/sys/state"
)

// Host answers requests about the runs in its state folder. It changes nothing.
type Host struct {
	State  state.Dir
	Secret Secret
}

// Answer takes a sealed request and returns the sealed answer.
func (h Host) Answer(ctx context.Context, sealed []byte) ([]byte, error) {
	var asked request
	if err := h.Secret.open(sealed, &asked); err != nil {
		return nil, err
	}
	slog.Debug("answer a request for evidence", "run", asked.Run, "offset", asked.Offset)
	found, err := h.answer(ctx, asked)
	if err != nil {
		// An error may quote a run's files, so it is sealed too.
		found = answer{Error: fmt.Sprintf("%.2000s", err)}
	}
	return h.Secret.seal(found)
}

func (h Host) answer(ctx context.Context, asked request) (answer, error) {
	if asked.Run == "." || !filepath.IsLocal(asked.Run) || filepath.Base(asked.Run) != asked.Run {
		return answer{}, fmt.Errorf("%q is not the name of a run", asked.Run)
	}
	folder := job.At(h.State, asked.Run)
	if asked.Log != nil {
		return readChunk(folder, *asked.Log, asked.Offset)
	}
	listing, err := list(ctx, folder)
	return answer{Listing: &listing}, err
}

func list(ctx context.Context, folder job.Job) (Listing, error) {
	if !durable.Exists(string(folder)) {
		return Listing{}, nil
	}
	// A run without an order has not been prepared, and is inspected without its pinned drover.
	order, _, err := durable.ReadJSON[model.Order](folder.OrderPath())
	if err != nil {
		return Listing{}, err
	}
	// This is asked first, so that whoever follows a log reads its end before stopping.
	alive := folder.Alive()
	inspection, err := folder.Inspect(ctx, order.Plan.Drover)
	if err != nil {
		return Listing{}, fmt.Errorf("inspect the run: %w", err)
	}
	listing := Listing{Folder: folder, Inspection: inspection, Alive: alive}
	listing.shorten()
	paths := []string{folder.Scope().LogPath()}
	for _, l := range listing.Inspection.Launches {
		paths = append(paths, l.Stdout, l.Stderr)
	}
	for _, path := range paths {
		// A log that is not there yet is left out.
		if info, err := os.Stat(path); err == nil {
			listing.Logs = append(listing.Logs, logFile{Path: path, Size: info.Size(), Inode: inode(info)})
		}
	}
	return listing, nil
}

// shorten drops the source's description, and then the earliest launches, until the inspection fits.
func (l *Listing) shorten() {
	fits := func() bool {
		text, _ := json.Marshal(l.Inspection)
		return len(text) <= maxInspection
	}
	l.Inspection.Problems = nil // only doctor reads them
	if fits() {
		return
	}
	l.Inspection.Source = nil
	for len(l.Inspection.Launches) > 0 && !fits() {
		half := (len(l.Inspection.Launches) + 1) / 2
		l.Inspection.Launches = l.Inspection.Launches[half:]
		l.Omitted += half
	}
}

func inode(info os.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// openLog opens nothing but a log in the run's folder.
func openLog(folder job.Job, path string) (*os.File, error) {
	install := folder.Install()
	isLogName := slices.ContainsFunc([]string{folder.Scope().LogPath(), install.Stdout(), install.Stderr()},
		func(log string) bool { return filepath.Base(log) == filepath.Base(path) })
	relative, err := filepath.Rel(string(folder), path)
	if err != nil || !isLogName {
		return nil, fmt.Errorf("%s is not a log of the run", path)
	}
	file, err := os.OpenInRoot(string(folder), relative)
	if err != nil {
		return nil, fmt.Errorf("open a log: %w", err)
	}
	return file, nil
}

// readChunk reads a log from an offset, up to its listed size. It reads nothing of one that was replaced since.
func readChunk(folder job.Job, log logFile, from int64) (answer, error) {
	file, err := openLog(folder, log.Path)
	if err != nil {
		return answer{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return answer{}, fmt.Errorf("read a log: %w", err)
	}
	if inode(info) != log.Inode {
		return answer{Next: from}, nil
	}
	// What was cut from the middle of a long log reads as one short marker, however much it was.
	start := from
	if from >= logfile.Head {
		for data := range logfile.Extents(file, from, log.Size) {
			start = data
			break
		}
	}
	to := min(start+maxChunk, log.Size)
	data, err := io.ReadAll(logfile.NewReader(file, from, to))
	if err != nil {
		return answer{}, fmt.Errorf("read %s: %w", log.Path, err)
	}
	return answer{Data: data, Next: to}, nil
}
