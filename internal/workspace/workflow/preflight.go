package workflow

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing/fstest"

	"github.com/drover-cli/drover/internal/sys/host"
)

// A process that must not die, such as a controller, has a copy of itself load
// a workflow first. The copy asks for the method's files over a pipe, since they
// may be in no folder. Loading is pure, so what the copy survives is safe to repeat.

// preflightRole is the hidden command of that copy: PROGRAM __load NAME.
const preflightRole = "__load"

// The role is taken here so that every program that can call Load also has it.
func init() {
	if len(os.Args) == 3 && os.Args[1] == preflightRole {
		preflightMain(os.Args[2])
		os.Exit(0)
	}
}

// preflightMessage asks for a file, or reports that the memory limit was passed.
type preflightMessage struct {
	File     string
	Exceeded *Error
}

type fileReply struct {
	Data    []byte
	Missing bool
	Failure string
}

// preflight returns an error if loading the method takes too much memory. Other mistakes are left for the real load.
func preflight(folder fs.FS, name string) error {
	var stderr bytes.Buffer
	exceeded, err := runPreflight(folder, name, &stderr)
	switch {
	case exceeded != nil:
		return exceeded
	case err == nil:
		return nil
	case DiedOfMemory(stderr.Bytes()):
		return OutOfMemory(name)
	}
	return fmt.Errorf("load the workflow of %s: %w: %.300s", name, err, stderr.Bytes())
}

func runPreflight(folder fs.FS, name string, stderr *bytes.Buffer) (exceeded *Error, err error) {
	self, err := host.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, preflightRole, name)
	cmd.Stderr = stderr
	// A terminal's signal is for the controller alone.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, fmt.Errorf("make a pipe: %w", err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, fmt.Errorf("make a pipe: %w", err)
	}
	slog.Debug("loading a workflow in a child process first", "method", name)
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the loading process: %w", err)
	}
	exceeded = serveFiles(folder, gob.NewDecoder(stdout), gob.NewEncoder(stdin))
	if err := cmd.Wait(); err != nil {
		return exceeded, fmt.Errorf("the loading process failed: %w", err)
	}
	return exceeded, nil
}

// serveFiles answers the copy's requests until it ends, or reports that it passed the memory limit.
func serveFiles(folder fs.FS, messages *gob.Decoder, replies *gob.Encoder) (exceeded *Error) {
	for {
		var message preflightMessage
		err := messages.Decode(&message)
		if err != nil || message.Exceeded != nil {
			return message.Exceeded
		}
		data, err := fs.ReadFile(folder, message.File)
		reply := fileReply{Data: data, Missing: errors.Is(err, fs.ErrNotExist)}
		if err != nil {
			reply.Failure = err.Error()
		}
		_ = replies.Encode(reply) // If the copy has died, Wait says how.
	}
}

func preflightMain(name string) {
	LimitMemory()
	parent := pipedFolder{messages: gob.NewEncoder(os.Stdout), replies: gob.NewDecoder(os.Stdin)}
	_, err := Load(parent, name)
	if mistake, ok := errors.AsType[*Error](err); ok && strings.Contains(mistake.Message, memoryLimit) {
		_ = parent.messages.Encode(preflightMessage{Exceeded: mistake}) // It fails only if nobody listens.
	}
}

// pipedFolder is the parent's folder, as the copy sees it.
type pipedFolder struct {
	messages *gob.Encoder
	replies  *gob.Decoder
}

func (p pipedFolder) Open(name string) (fs.File, error) {
	if err := p.messages.Encode(preflightMessage{File: name}); err != nil {
		return nil, fmt.Errorf("ask for %s: %w", name, err)
	}
	var reply fileReply
	if err := p.replies.Decode(&reply); err != nil {
		return nil, fmt.Errorf("receive %s: %w", name, err)
	}
	switch {
	case reply.Missing:
		return nil, fs.ErrNotExist
	case reply.Failure != "":
		return nil, errors.New(reply.Failure)
	}
	file, err := fstest.MapFS{name: {Data: reply.Data}}.Open(name)
	if err != nil {
		return nil, fmt.Errorf("receive %s: %w", name, err)
	}
	return file, nil
}
