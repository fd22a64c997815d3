// Package evidence lets any clone read a run's launches and logs, which stay on the run's host.
//
// Requests and answers travel as Temporal queries, which enter no history. Both are
// encrypted, so that the server cannot read them in passing either.
package evidence

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/drover-cli/drover/internal/engine/job"
)

// These keep an answer well below Temporal's limit of 2 MB for a payload.
const (
	maxChunk      = 256 << 10
	maxInspection = 1 << 20
)

// request asks for a run's Listing or, if it names a log, for a chunk of that.
type request struct {
	Run    string   `json:"Run"`
	Log    *logFile `json:"Log,omitempty"`
	Offset int64    `json:"Offset,omitempty"`
}

// answer has one of Listing, a chunk and Error.
type answer struct {
	Listing *Listing `json:"Listing,omitempty"`
	// Data is a chunk of a log, and Next the offset to go on from.
	Data  []byte `json:"Data,omitempty"`
	Next  int64  `json:"Next,omitempty"`
	Error string `json:"Error,omitempty"`
}

// Listing is what a host has of a run. Its paths are the host's.
type Listing struct {
	// Folder is the run's folder. It is empty if the host has no evidence of the run.
	Folder     job.Job        `json:"Folder"`
	Inspection job.Inspection `json:"Inspection"`
	// Omitted counts the earliest launches, which did not fit into one answer.
	Omitted int `json:"Omitted,omitempty"`
	// Alive says that some process of the run is at work.
	Alive bool      `json:"Alive"`
	Logs  []logFile `json:"Logs"`
}

type logFile struct {
	Path string `json:"Path"`
	Size int64  `json:"Size"`
	// Inode changes when a long log is compacted, which moves its offsets.
	Inode uint64 `json:"Inode"`
}

// Transport carries a sealed request to a host, and returns its sealed answer.
type Transport func(ctx context.Context, host string, request []byte) ([]byte, error)

// Secret is a text that a fleet's clones know and its server does not. The key is made from it.
type Secret string

func (s Secret) cipher() (cipher.AEAD, error) {
	key := sha256.Sum256([]byte("drover fleet evidence\x00" + s))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, fmt.Errorf("make the fleet's key: %w", err)
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, fmt.Errorf("make the fleet's cipher: %w", err)
	}
	return aead, nil
}

func (s Secret) seal(message any) ([]byte, error) {
	aead, err := s.cipher()
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(message)
	if err != nil {
		return nil, fmt.Errorf("encode a message: %w", err)
	}
	return aead.Seal(nil, nil, text, nil), nil
}

func (s Secret) open(sealed []byte, message any) error {
	aead, err := s.cipher()
	if err != nil {
		return err
	}
	text, err := aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return errors.New("the message is not from a clone of this fleet's origin")
	}
	if err := json.Unmarshal(text, message); err != nil {
		return fmt.Errorf("decode a message: %w", err)
	}
	return nil
}
