package evidence

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/sys/logfile"
)

const compactedMarker = "\n[drover: this log was compacted on its host; read it anew for the rest]\n"

// Client reads evidence from hosts. It is safe for concurrent use, and must be closed.
type Client struct {
	Secret    Secret
	Transport Transport

	mu     sync.Mutex
	copies map[copyKey]*logCopy
}

type copyKey struct{ host, path string }

// logCopy is this machine's copy of a host's log. The file has no name, so that
// it is gone with this process, however that ends.
type logCopy struct {
	file  *os.File
	inode uint64
	// offset is how far the host's log has been copied.
	offset int64
	// ended says that the rest of the log can no longer be found.
	ended bool
}

// Close removes the copies of logs.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, copied := range c.copies {
		_ = copied.file.Close()
	}
	clear(c.copies)
}

func (c *Client) ask(ctx context.Context, host string, asked request) (answer, error) {
	sealed, err := c.Secret.seal(asked)
	if err != nil {
		return answer{}, err
	}
	sealed, err = c.Transport(ctx, host, sealed)
	if err != nil {
		return answer{}, err
	}
	var found answer
	if err := c.Secret.open(sealed, &found); err != nil {
		return answer{}, fmt.Errorf("read the answer of %s: %w", host, err)
	}
	if found.Error != "" {
		return answer{}, fmt.Errorf("on %s: %s", host, found.Error)
	}
	return found, nil
}

// List asks a host what it has of a run.
func (c *Client) List(ctx context.Context, host, run string) (Listing, error) {
	found, err := c.ask(ctx, host, request{Run: run})
	if err != nil {
		return Listing{}, err
	}
	return *found.Listing, nil
}

// Logs brings this machine's copies of a run's logs up to date, and returns them.
func (c *Client) Logs(ctx context.Context, host, run string) (app.Logs, error) {
	listing, err := c.List(ctx, host, run)
	if err != nil || listing.Folder == "" {
		return app.Logs{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	local := map[string]string{}
	for _, log := range listing.Logs {
		copied, err := c.copyOf(host, log)
		if err != nil {
			return app.Logs{}, err
		}
		if err := c.extend(ctx, host, run, log, copied); err != nil {
			return app.Logs{}, err
		}
		local[log.Path] = fmt.Sprint("/dev/fd/", copied.file.Fd())
	}
	logs := app.Logs{
		Launches: slices.Clone(listing.Inspection.Launches),
		Own:      local[listing.Folder.Scope().LogPath()],
		Live:     listing.Alive,
	}
	for i := range logs.Launches {
		l := &logs.Launches[i]
		l.Stdout = local[l.Stdout]
		l.Stderr = local[l.Stderr]
	}
	return logs, nil
}

func (c *Client) copyOf(host string, log logFile) (*logCopy, error) {
	key := copyKey{host, log.Path}
	if copied := c.copies[key]; copied != nil {
		return copied, nil
	}
	file, err := os.CreateTemp("", "drover-log-")
	if err != nil {
		return nil, fmt.Errorf("make room for a log: %w", err)
	}
	_ = os.Remove(file.Name())
	if c.copies == nil {
		c.copies = map[copyKey]*logCopy{}
	}
	c.copies[key] = &logCopy{file: file, inode: log.Inode}
	return c.copies[key], nil
}

// extend adds to a copy what the host's log has gained.
func (c *Client) extend(ctx context.Context, host, run string, log logFile, copied *logCopy) error {
	if copied.ended {
		return nil
	}
	// Compacting leaves the head of a log where it was, and moves the rest.
	if copied.inode != log.Inode && copied.offset > logfile.Head {
		copied.ended = true
		return copied.write([]byte(compactedMarker))
	}
	copied.inode = log.Inode
	for copied.offset < log.Size {
		chunk, err := c.ask(ctx, host, request{Run: run, Log: &log, Offset: copied.offset})
		if err != nil {
			return err
		}
		if chunk.Next <= copied.offset {
			return nil // it was compacted just now, which the next listing shows
		}
		if err := copied.write(chunk.Data); err != nil {
			return err
		}
		copied.offset = chunk.Next
	}
	return nil
}

func (l *logCopy) write(data []byte) error {
	// A reader may share the file's position, and have moved it.
	_, err := l.file.Seek(0, io.SeekEnd)
	if err != nil {
		return fmt.Errorf("copy a log: %w", err)
	}
	if _, err := l.file.Write(data); err != nil {
		return fmt.Errorf("copy a log: %w", err)
	}
	return nil
}
