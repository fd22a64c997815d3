package git

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/drover-cli/drover/internal/sys/durable"
)

// The object types of gitformat-pack(5).
const (
	packCommit = 1
	packTree   = 2
	packBlob   = 3
	packDelta  = 7

	packHeaderSize = 12
)

// pack collects objects in an unnamed file for git index-pack, which checks
// and stores them. fast-import would sort, serialise and compare a large
// folder anew for each commit; here the difference is known.
type pack struct {
	hash    Hash
	file    *os.File
	out     *bufio.Writer // keeps its first error for Flush
	deflate *zlib.Writer
	has     map[string]bool
}

func newPack(hash Hash, dir string) (*pack, error) {
	file, err := os.Create(filepath.Join(dir, "pack"))
	if err != nil {
		return nil, err
	}
	p := &pack{hash: hash, file: file, out: bufio.NewWriterSize(file, 64<<10), has: map[string]bool{}}
	p.deflate, _ = zlib.NewWriterLevel(p.out, zlib.BestSpeed)
	_, _ = p.out.Write(make([]byte, packHeaderSize))
	return p, os.Remove(file.Name())
}

// add writes an object once. base is the id that a delta applies to.
func (p *pack) add(oid string, kind byte, base string, data []byte) {
	if p.has[oid] {
		return
	}
	p.has[oid] = true
	header := []byte{kind<<4 | byte(len(data)&0x0f)}
	if rest := len(data) >> 4; rest > 0 {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, uint64(rest))
	}
	header, _ = hex.AppendDecode(header, []byte(base))
	_, _ = p.out.Write(header)
	p.deflate.Reset(p.out)
	_, _ = p.deflate.Write(data)
	_ = p.deflate.Close()
}

// delta spells want as base with one stretch replaced.
func delta(base, want []byte) []byte {
	const block = 256
	limit, head, tail := min(len(base), len(want)), 0, 0
	for _, step := range []int{block, 1} {
		for head+step <= limit && bytes.Equal(base[head:head+step], want[head:head+step]) {
			head += step
		}
	}
	for _, step := range []int{block, 1} {
		for head+tail+step <= limit && bytes.HasSuffix(base[:len(base)-tail], want[len(want)-tail-step:len(want)-tail]) {
			tail += step
		}
	}
	out := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(base))), uint64(len(want)))
	out = appendCopy(out, 0, head)
	for fresh := want[head : len(want)-tail]; len(fresh) > 0; {
		n := min(len(fresh), 0x7f)
		out, fresh = append(append(out, byte(n)), fresh[:n]...), fresh[n:]
	}
	return appendCopy(out, len(base)-tail, tail)
}

func appendCopy(out []byte, offset, size int) []byte {
	for size > 0 {
		n := min(size, 0xffffff)
		out = binary.LittleEndian.AppendUint32(append(out, 0xff), uint32(offset))
		out = append(out, byte(n), byte(n>>8), byte(n>>16))
		offset, size = offset+n, size-n
	}
	return out
}

// keepReason signs the .keep file that hides a pack from gc until a branch reaches its commits.
const keepReason = "held by drover"

// ReleasePacks gives gc the packs that Series.Store kept from it.
func ReleasePacks(commonDir string) error {
	dir := filepath.Join(commonDir, "objects", "pack")
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".keep") && readTrimmed(dir, file.Name()) == keepReason {
			err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return err
}

// store hands the pack to git and returns once it is on disk.
func (p *pack) store(ctx context.Context, r Repo, commonDir string) error {
	if err := p.out.Flush(); err != nil {
		return err
	}
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(p.has)))
	if _, err := p.file.WriteAt(header, 0); err != nil {
		return err
	}
	size, err := p.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	sum := p.hash.start()
	if _, err := io.Copy(sum, io.NewSectionReader(p.file, 0, size)); err != nil {
		return err
	}
	if _, err := p.file.WriteAt(sum.Sum(nil), size); err != nil {
		return err
	}
	if _, err := p.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if _, err := r.run(ctx, p.file, unattended("index-pack", "--stdin", "--threads=1", "--keep="+keepReason)...); err != nil {
		return err
	}
	return durable.Sync(filepath.Join(commonDir, "objects", "pack"))
}

// packLimit is well under the 50 packs at which the user's own commands start a full gc.
const packLimit = 32

// MergePacks merges the smallest packs once there are many. It drops no object.
func (r Repo) MergePacks(ctx context.Context, commonDir string) error {
	files, err := os.ReadDir(filepath.Join(commonDir, "objects", "pack"))
	if err != nil {
		return err
	}
	packs, partial := 0, false
	for _, file := range files {
		switch name := file.Name(); {
		case strings.HasSuffix(name, ".pack"):
			packs++
		case strings.HasSuffix(name, ".keep"):
			packs--
		case strings.HasSuffix(name, ".promisor"):
			partial = true
		}
	}
	switch {
	case packs <= packLimit:
	case partial: // git cannot repack a partial clone geometrically
		_, err = r.run(ctx, nil, unattended("-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")...)
	default:
		_, err = r.run(ctx, nil, unattended("repack", "-d", "-l", "-n", "-q", "--geometric=2",
			"--no-write-bitmap-index", "--window=2", "--depth=300", "--threads=1")...)
	}
	return err
}
