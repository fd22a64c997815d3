// Package journal keeps the api worker's conversations. Each launch writes one file, of one entry a line,
// which names the file that it continues. No file is written twice, so a torn line can only be a last one.
package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
	"github.com/drover-cli/drover/internal/engine/looks"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// Entry is one thing that happened. It has one of the pointers.
type Entry struct {
	Start *Start `json:"start,omitempty"`
	// Prompt begins a turn. Files are what the output folder held then.
	Prompt *chat.Message     `json:"prompt,omitempty"`
	Files  map[string][]byte `json:"files,omitempty"`
	// Request comes before each Reply. What it sent follows from the entries before it.
	Request *Request    `json:"request,omitempty"`
	Reply   *chat.Reply `json:"reply,omitempty"`
	// Results are the worker's answer to a reply: those of its calls, or a note.
	Results *chat.Message `json:"results,omitempty"`
	Trim    *Trim         `json:"trim,omitempty"`
	End     *End          `json:"end,omitempty"`

	// Looks are what a Prompt or Results showed of the source and the method. Unseen says why there may be more.
	Looks  []looks.Look `json:"looks,omitempty"`
	Unseen string       `json:"unseen,omitempty"`
}

// Start opens a launch's file.
type Start struct {
	// After is the launch whose conversation this one continues, if any.
	After string `json:"after,omitempty"`
}

// Request is one that is about to be sent.
type Request struct {
	MaxTokens int64 `json:"max_tokens,omitempty"`
	// Tokens is an estimate of its input.
	Tokens int64 `json:"tokens"`
	// Capped says that a cap counts it.
	Capped bool `json:"capped,omitempty"`
}

// Trim makes room in the context window.
type Trim struct {
	// Calls is how many of the conversation's calls, oldest first, have now lost their bulk.
	Calls int `json:"calls"`
	// Window is its size in tokens, if a refusal has shown it to be smaller than was thought.
	Window int64 `json:"window,omitempty"`
}

// End closes a launch's file. It has one of its fields, or none for an empty answer.
type End struct {
	Answer string      `json:"answer,omitempty"`
	Fault  *chat.Fault `json:"fault,omitempty"`
	// Capped says that a cap is reached.
	Capped bool `json:"capped,omitempty"`
	// GaveUp says why the model is not asked again.
	GaveUp string `json:"gave_up,omitempty"`
}

// Folder holds the files of one session's launches.
type Folder string

// In returns the folder within a session's state.
func In(state string) Folder { return Folder(filepath.Join(state, "journal")) }

func (f Folder) path(launch string) string { return filepath.Join(string(f), launch+".jsonl") }

// Read visits the entries of one launch, up to any that a kill or a power cut has torn.
func (f Folder) Read(launch string, visit func(Entry)) error {
	file, err := os.Open(f.path(launch))
	if err != nil {
		return fmt.Errorf("open the journal: %w", err)
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	for {
		line, err := reader.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("read the journal: %w", err)
		}
		var entry Entry
		if json.Unmarshal(line, &entry) != nil {
			return nil
		}
		visit(entry)
	}
}

// ErrGone is a conversation whose files are missing or damaged.
var ErrGone = errors.New("the worker's conversation is gone")

// Chain lists the launches of the conversation that ends with last, oldest first.
func (f Folder) Chain(last string) ([]string, error) {
	var chain []string
	for launch := last; launch != ""; {
		start, err := f.start(launch)
		if err != nil {
			return nil, err
		}
		if start == nil || slices.Contains(chain, launch) {
			return nil, ErrGone
		}
		chain = append(chain, launch)
		launch = start.After
	}
	slices.Reverse(chain)
	return chain, nil
}

// start returns nil if the launch has no file that begins as it should.
func (f Folder) start(launch string) (*Start, error) {
	file, err := os.Open(f.path(launch))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("open the journal: %w", err)
	}
	defer file.Close()
	var first Entry
	_ = json.NewDecoder(file).Decode(&first) // a damaged line leaves it empty
	return first.Start, nil
}

// Sync makes a launch's file outlast a power cut, with the folders that were made for it.
func (f Folder) Sync(launch string) error {
	state := filepath.Dir(string(f))
	if err := durable.SyncAll([]string{f.path(launch), string(f), state, filepath.Dir(state)}); err != nil {
		return fmt.Errorf("sync the journal: %w", err)
	}
	return nil
}

// Writer writes the file of one launch.
type Writer struct {
	folder  Folder
	launch  string
	file    *os.File
	secrets [][]byte
	synced  bool
}

// Create begins a launch's file. The secrets never reach it.
func (f Folder) Create(launch, after string, secrets []string) (*Writer, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, fmt.Errorf("make the journal's folder: %w", err)
	}
	file, err := os.OpenFile(f.path(launch), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("create the journal: %w", err)
	}
	w := &Writer{folder: f, launch: launch, file: file}
	for _, secret := range secrets {
		quoted, _ := json.Marshal(secret) // a string always encodes
		w.secrets = append(w.secrets, quoted[1:len(quoted)-1])
	}
	if _, err := w.Append(Entry{Start: &Start{After: after}}); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return w, nil
}

// Append writes an entry, and returns it as a later launch will read it. A reply is synced, since it
// is paid for, and so is the end. All else can be made again.
func (w *Writer) Append(entry Entry) (Entry, error) {
	line, err := json.Marshal(entry)
	if err != nil {
		return Entry{}, fmt.Errorf("encode an entry of the journal: %w", err)
	}
	for _, secret := range w.secrets {
		line = bytes.ReplaceAll(line, secret, []byte("********"))
	}
	var written Entry
	if err := json.Unmarshal(line, &written); err != nil {
		return Entry{}, fmt.Errorf("mask an entry of the journal: %w", err)
	}
	if _, err := w.file.Write(append(line, '\n')); err != nil {
		return Entry{}, fmt.Errorf("write the journal: %w", err)
	}
	if entry.Reply == nil && entry.End == nil {
		return written, nil
	}
	return written, w.sync()
}

func (w *Writer) sync() error {
	if !w.synced {
		w.synced = true
		return w.folder.Sync(w.launch)
	}
	if err := w.file.Sync(); err != nil {
		return fmt.Errorf("sync the journal: %w", err)
	}
	return nil
}

// Close loses nothing if it fails: what matters has been synced.
func (w *Writer) Close() { _ = w.file.Close() }
