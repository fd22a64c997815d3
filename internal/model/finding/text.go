package finding

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"io/fs"
	"path"
	"slices"
)

// largestFile bounds a cited file that is read. Findings in a larger one are followed by their wording.
const largestFile = 64 << 20

// base is that of the polynomial hash over lines. Any large odd number serves.
const base = 0x9e3779b97f4a7c15

// file is a source file as hashes of its lines. White space and blank lines do not count.
type file struct {
	// lines has the number of each line that counts, and sizes its length.
	lines, sizes []int
	// prefixes[i] is the hash of the first i lines.
	prefixes []uint64
	// hashes has a short one for each line.
	hashes []uint32
}

func parseFile(data []byte) *file {
	f := &file{prefixes: []uint64{0}}
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte(byteOrderMark))) {
		number++
		line = bytes.Join(bytes.Fields(line), nil)
		if len(line) == 0 {
			continue
		}
		sum := sha256.Sum256(line)
		f.prefixes = append(f.prefixes, f.prefixes[len(f.lines)]*base+binary.BigEndian.Uint64(sum[:]))
		f.lines = append(f.lines, number)
		f.sizes = append(f.sizes, len(line))
		f.hashes = append(f.hashes, binary.BigEndian.Uint32(sum[8:]))
	}
	return f
}

// span is the lines that count from one index up to another.
type span struct{ from, to int }

func (s span) length() int { return s.to - s.from }

// spanOf is empty if the evidence cites no line that counts.
func (f *file) spanOf(e Evidence) span {
	if f == nil || e.Line < 1 {
		return span{}
	}
	from, _ := slices.BinarySearch(f.lines, e.Line)
	to, _ := slices.BinarySearch(f.lines, e.Last()+1)
	return span{from, to}
}

func (f *file) hash(s span) uint64 { return f.prefixes[s.to] - f.prefixes[s.from]*power(s.length()) }

// find lists the spans of a length whose hash begins with the given bits of code.
func (f *file) find(length int, code uint64, bits int) []span {
	if f == nil {
		return nil
	}
	var found []span
	shift := power(length)
	for from := 0; from+length <= len(f.lines); from++ {
		if (f.prefixes[from+length]-f.prefixes[from]*shift)>>(64-bits) == code {
			found = append(found, span{from, from + length})
		}
	}
	return found
}

func power(exponent int) uint64 {
	result := uint64(1)
	for square := uint64(base); exponent > 0; exponent /= 2 {
		if exponent%2 == 1 {
			result *= square
		}
		square *= square
	}
	return result
}

// edge stands for what lies beyond either end of a file.
const edge = '-'

// symbol stands for a line in a context: 4 bits of its hash if that is to be stored, and else 20.
func (f *file) symbol(i int, p precision) rune {
	switch {
	case i < 0 || i >= len(f.hashes):
		return edge
	case p == coarse:
		return rune("0123456789abcdef"[f.hashes[i]%16])
	}
	return rune(0x10000 + f.hashes[i]%(1<<20))
}

// context is the symbols of the lines from one index in one direction, as far as the precision reaches.
func (f *file) context(from, step int, p precision) string {
	var symbols []rune
	for i := from; len(symbols) < p.reach; i += step {
		symbols = append(symbols, f.symbol(i, p))
		if f.symbol(i, p) == edge {
			break
		}
	}
	return string(symbols)
}

// agreement counts how many lines of a context the file has, from one index in one direction.
func (f *file) agreement(context string, from, step int, p precision) int {
	n := 0
	for _, symbol := range context {
		if symbol != f.symbol(from+n*step, p) {
			break
		}
		n++
	}
	return n
}

// tree reads each file of a source once. With no source it has no files.
type tree struct {
	source fs.FS
	files  map[string]*file
}

func newTree(source fs.FS) *tree { return &tree{source, map[string]*file{}} }

// file is nil if there is none that can be read.
func (t *tree) file(name string) *file {
	f, known := t.files[name]
	if known || t.source == nil {
		return f
	}
	info, err := fs.Stat(t.source, path.Clean(name))
	if err == nil && info.Mode().IsRegular() && info.Size() <= largestFile {
		if data, err := fs.ReadFile(t.source, path.Clean(name)); err == nil {
			f = parseFile(data)
		}
	}
	t.files[name] = f
	return f
}
