package formattest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/tools/txtar"
)

// A fixture is a text archive of some folders of a sandbox. An entry's name is a
// path, and may end in a note that says how to make the file from its text.
const (
	noteExecutable = " (executable)"
	noteUnended    = " (no final newline)"
	noteDatabase   = " (SQL)"
	noteRepository = " (git fast-export)"
)

// A fixture has these in place of what would tie it to one machine.
const neutralRoot = "/sandbox"

var (
	neutralDigest = strings.Repeat("d", 64)
	bootField     = regexp.MustCompile(`("boot": ?)"[^"]+"`)
	stampField    = regexp.MustCompile(`("stamp": ?)"[^"]+"`)
)

// pinnedFolder is where a drover program with that digest is kept in a state.
func pinnedFolder(digest string) string { return "state/bin/" + digest[:16] }

func (s sandbox) droverDigest() string {
	program, err := os.ReadFile(s.Drover)
	s.must(err)
	return fmt.Sprintf("%x", sha256.Sum256(program))
}

// neutralizer returns what takes this machine out of a text. Another boot is
// what a state meets anyway after a reboot.
func (s sandbox) neutralizer() func(string) string {
	digest := s.droverDigest()
	paths := strings.NewReplacer(s.Root, neutralRoot, digest, neutralDigest,
		pinnedFolder(digest), pinnedFolder(neutralDigest))
	return func(text string) string {
		text = bootField.ReplaceAllString(paths.Replace(text), `$1"an-earlier-boot"`)
		return stampField.ReplaceAllString(text, `$1"another-disk"`)
	}
}

// pack writes the named folders of the sandbox as a fixture.
func (s sandbox) pack(path string, folders ...string) {
	archive := &txtar.Archive{Comment: []byte("Written by " + s.Run("--version").Exits(0).Stdout)}
	neutral := s.neutralizer()
	add := func(name, text string) {
		if text != "" && !strings.HasSuffix(text, "\n") {
			name += noteUnended
		}
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(neutral(text))})
	}
	for _, folder := range folders {
		if _, err := os.Stat(s.Path(folder + "/.git")); err != nil {
			s.packFiles(folder, add)
			continue
		}
		add(folder+noteRepository, s.GitIn(s.Path(folder), "fast-export", "main")+"\n")
	}
	s.must(os.WriteFile(path, txtar.Format(archive), 0o644))
}

func (s sandbox) packFiles(top string, add func(name, text string)) {
	s.must(fs.WalkDir(os.DirFS(s.Root), top, func(name string, entry fs.DirEntry, err error) error {
		// A dump includes the write-ahead log, and removes it.
		if err != nil || strings.Contains(entry.Name(), ".db-") {
			return err
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			if inside, _ := os.ReadDir(s.Path(name)); len(inside) == 0 {
				add(name+"/", "")
			}
		case !entry.Type().IsRegular(): // a pipe, which drover makes again
		case filepath.Ext(name) == ".db":
			add(name+noteDatabase, s.dump(name))
		case info.Mode()&0o100 != 0:
			add(name+noteExecutable, s.Read(name))
		default:
			add(name, s.Read(name))
		}
		return nil
	}))
}

// unpack lays a fixture out in the sandbox.
//
// A fixture holds no program, so the sandbox's drover also stands in for the one
// that the state has pinned. That asks more than an upgrade does: it must read
// the run folders that only the release itself would have had to read.
func (s sandbox) unpack(path string) {
	archive, err := txtar.ParseFile(path)
	s.must(err)
	digest := s.droverDigest()
	relocate := strings.NewReplacer(neutralRoot, s.Root, neutralDigest, digest,
		pinnedFolder(neutralDigest), pinnedFolder(digest))
	for _, file := range archive.Files {
		text := relocate.Replace(string(file.Data))
		name, unended := strings.CutSuffix(file.Name, noteUnended)
		if unended {
			text = strings.TrimSuffix(text, "\n")
		}
		s.unpackEntry(name, text)
	}
	pinned := s.Path(pinnedFolder(digest) + "/drover")
	s.must(os.MkdirAll(filepath.Dir(pinned), 0o700))
	s.must(exec.Command("cp", s.Drover, pinned).Run())
}

func (s sandbox) unpackEntry(name, text string) {
	switch {
	case strings.HasSuffix(name, "/"):
		s.must(os.MkdirAll(s.Path(name), 0o700))
	case strings.HasSuffix(name, noteDatabase):
		s.restore(strings.TrimSuffix(name, noteDatabase), text)
	case strings.HasSuffix(name, noteRepository):
		s.importRepository(s.Path(strings.TrimSuffix(name, noteRepository)), text)
	case strings.HasSuffix(name, noteExecutable):
		name = strings.TrimSuffix(name, noteExecutable)
		s.Write(name, text)
		s.must(os.Chmod(s.Path(name), 0o755))
	default:
		s.Write(name, text)
	}
}

func (s sandbox) importRepository(dir, stream string) {
	s.GitIn(s.Root, "init", "-q", "-b", "main", dir)
	importer := exec.Command("git", "fast-import", "--quiet")
	importer.Dir, importer.Env, importer.Stdin = dir, s.Env, strings.NewReader(stream)
	if out, err := importer.CombinedOutput(); err != nil {
		s.T.Fatalf("import %s: %v\n%s", dir, err, out)
	}
	s.GitIn(dir, "reset", "-q", "--hard")
}
