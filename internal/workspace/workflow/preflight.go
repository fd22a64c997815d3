package workflow

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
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

// rehearsalRole is the hidden command of that copy: PROGRAM __load NAME.
const rehearsalRole = "__load"

// The role is taken here so that every program that can call Load also has it.
func init() {
	if len(os.Args) == 3 && os.Args[1] == rehearsalRole {
		playRehearsal(os.Args[2])
		os.Exit(0)
	}
}

// rehearsalMessage asks for a file, or reports that the memory limit was passed.
type rehearsalMessage struct {
	File     string
	Exceeded *Error
}

type fileReply struct {
	Data    []byte
	Missing bool
	Failure string
}

// rehearse returns an error if loading the method takes too much memory. Other mistakes are left for the real load.
func rehearse(folder fs.FS, name string) error {
	var stderr bytes.Buffer
	exceeded, err := runRehearsal(folder, name, &stderr)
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

func runRehearsal(folder fs.FS, name string, stderr *bytes.Buffer) (exceeded *Error, err error) {
	self, err := host.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, rehearsalRole, name)
	cmd.Stderr = stderr
	// A terminal's signal is for the controller alone.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, errIn := cmd.StdinPipe()
	stdout, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	messages, replies := gob.NewDecoder(stdout), gob.NewEncoder(stdin)
	for {
		var message rehearsalMessage
		if messages.Decode(&message) != nil || message.Exceeded != nil {
			return message.Exceeded, cmd.Wait()
		}
		data, err := fs.ReadFile(folder, message.File)
		reply := fileReply{Data: data, Missing: errors.Is(err, fs.ErrNotExist)}
		if err != nil {
			reply.Failure = err.Error()
		}
		_ = replies.Encode(reply) // If the copy has died, Wait says how.
	}
}

func playRehearsal(name string) {
	LimitMemory()
	parent := pipedFolder{messages: gob.NewEncoder(os.Stdout), replies: gob.NewDecoder(os.Stdin)}
	_, err := Load(parent, name)
	if mistake, ok := errors.AsType[*Error](err); ok && strings.Contains(mistake.Message, memoryLimit) {
		_ = parent.messages.Encode(rehearsalMessage{Exceeded: mistake}) // It fails only if nobody listens.
	}
}

// pipedFolder is the parent's folder, as the copy sees it.
type pipedFolder struct {
	messages *gob.Encoder
	replies  *gob.Decoder
}

func (p pipedFolder) Open(name string) (fs.File, error) {
	if err := p.messages.Encode(rehearsalMessage{File: name}); err != nil {
		return nil, err
	}
	var reply fileReply
	if err := p.replies.Decode(&reply); err != nil {
		return nil, err
	}
	switch {
	case reply.Missing:
		return nil, fs.ErrNotExist
	case reply.Failure != "":
		return nil, errors.New(reply.Failure)
	}
	return fstest.MapFS{name: {Data: reply.Data}}.Open(name)
}
