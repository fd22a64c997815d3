package main

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	jobs        = "4"
	sourceFiles = 20
	// bulkBytes makes 42 MB of 2,500 files.
	bulkBytes = 16_800
	// remoteHost is rewritten by git to the sources' folder. Drover reads a
	// file:// source in place, and under this name it has to clone it.
	remoteHost = "https://sources.invalid/team/"
	worker     = "methods/list/worker.sh"
)

// settings has the worker of the batches, and those that make drover wait.
const settings = `default_method = "list"
default_profile = "list"

[profiles.list]
harness = "command"
command = ["./` + worker + `"]

[profiles.asleep]
harness = "command"
command = ["sleep", "600"]

[profiles.limited]
harness = "command"
command = ["sh", "-c", 'echo $(($(date +%s) + 600)) >"$DROVER_RESET_FILE"; exit 75']

[agents.lead]
profile = "lead"
delegates = ["helper"]

[agents.helper]
profile = "echo"

[profiles.echo]
harness = "command"
command = ["cat"]

# Its first prompt is the number of tasks to delegate.
[profiles.lead]
harness = "command"
command = ["sh", "-c", 'test $DROVER_TURN != 1 || for task in $(seq "$(cat)"); do drover delegate helper $task; done']

# A stand-in for an agent's CLI, which prints an event every second.
[profiles.agent]
harness = "claude"
confine = false
command = ["./tools/agent.sh"]
`

const agent = `#!/bin/sh
for _ in $(seq 600); do
  echo '{"type":"assistant","message":{"content":[{"type":"text","text":"Still reading."}]}}'
  sleep 1
done
`

// prose is text that neither repeats nor is noise.
func prose(random *rand.Rand, size int) string {
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "the item %x has the value %d\n", random.Uint32(), random.IntN(1000))
	}
	return text.String()[:size-1] + "\n"
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// makeTemplates makes the workspace and the source that all others are copies of.
func (r *rig) makeTemplates() {
	random := seeded()
	workspace, source := place{r, r.path("workspace")}, place{r, r.path("source")}
	workspace.write("drover.toml", settings)
	workspace.write("methods/list/prompt.md", "List the files.\n")
	workspace.write(worker, "#!/bin/sh\nls \"$DROVER_SOURCE\" >\"$DROVER_OUTPUT/report.md\"\n")
	workspace.write("tools/agent.sh", agent)
	for i := range r.workspaceFiles {
		workspace.write(fmt.Sprintf("archive/%02d/%04d.md", i%50, i), prose(random, bulkBytes))
	}
	for i := range sourceFiles {
		source.write(fmt.Sprintf("file%02d.txt", i), prose(random, 2000))
	}
	for _, repository := range []place{workspace, source} {
		repository.git("init", "--quiet")
		repository.commit()
		repository.git("gc", "--quiet")
	}
	source.git("clone", "--quiet", "--bare", "--template=", ".", r.path("source.git"))
}

func (p place) write(name, text string) { write(filepath.Join(p.root, name), text) }

func (p place) commit() {
	p.git("add", "--all")
	p.git("commit", "--quiet", "--message=Add files")
}

// workspace is a fresh one, with no state.
func (r *rig) workspace() place {
	p := place{r, must(os.MkdirTemp(r.dir, "workspace-"))}
	p.git("clone", "--quiet", r.path("workspace"), ".")
	p.git("remote", "remove", "origin")
	// Git would read files as new as its index again and again, which no settled checkout has.
	p.settle()
	return p
}

// settle leaves the checkout and the disk as if the files had been there for long.
func (p place) settle() {
	past := time.Now().Add(-time.Hour)
	for name := range strings.SplitSeq(p.git("ls-files"), "\n") {
		check(os.Chtimes(filepath.Join(p.root, name), past, past))
	}
	p.git("update-index", "--refresh")
	syscall.Sync()
}

// source returns a URL under which the source with a number, from 0, must be cloned.
func (r *rig) source(number int) string {
	r.makeSources(number + 1)
	return remote(number)
}

// onDisk returns the file:// URL of the same source.
func (r *rig) onDisk(number int) string {
	r.makeSources(number + 1)
	return "file://" + r.sourceDir(number)
}

func (r *rig) sourceDir(number int) string {
	return r.path("sources", fmt.Sprintf("repo-%06d", number))
}

func (r *rig) makeSources(n int) {
	template := r.path("source.git")
	for ; r.sources < n; r.sources++ {
		dir := r.sourceDir(r.sources)
		check(fs.WalkDir(os.DirFS(template), ".", func(path string, entry fs.DirEntry, err error) error {
			check(err)
			if entry.IsDir() {
				return os.MkdirAll(filepath.Join(dir, path), 0o755)
			}
			return os.Link(filepath.Join(template, path), filepath.Join(dir, path))
		}))
	}
}

// remote is the URL of a source that may not have been made.
func remote(number int) string { return fmt.Sprintf("%srepo-%06d", remoteHost, number) }

// list writes a list of n sources, and returns its path.
func (r *rig) list(n int) string { return r.listOf("", n, r.source) }

func (r *rig) listOf(header string, n int, line func(number int) string) string {
	file := must(os.CreateTemp(r.dir, "list-"))
	check(file.Close())
	text := []byte(header)
	for number := range n {
		text = append(text, line(number)+"\n"...)
	}
	write(file.Name(), string(text))
	return file.Name()
}
