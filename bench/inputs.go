package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// largeInputs makes one thing large at a time.
func largeInputs(r *rig) {
	p := r.workspace()
	r.note("`--version`", duration(p.typical("--version")))
	r.note("`init`", duration(place{r, r.dir}.run("init", "starter").took))
	r.note("`demo` of a 20-file source", duration(p.run("demo", r.source(0)).took))
	p.timeOnce("`analyse` of one 20-file source, with no state yet", "analyse", r.source(0))
	p.timeOnce("`analyse` of another", "analyse", r.source(1))
	p.timeOnce("`try` of another", "try", r.source(2))
	p.timeOnce("`prepare` of another", "prepare", r.source(3))
	p.timeOnce("`run` of it", "run", r.source(3))
	p.timeOnce("`integrate` of it", "integrate")
	p.realSourceTree()
	r.workspace().bigResult()
	r.workspace().longHistory()
	r.workspace().wideContext()
}

func (p place) timeOnce(what string, args ...string) { p.note(what, duration(p.run(args...).took)) }

func (p place) realSourceTree() {
	source := place{p.rig, p.path("go")}
	check(os.CopyFS(source.root, os.DirFS(filepath.Join(p.goTool("env", "GOROOT"), p.realSource))))
	source.git("init", "--quiet")
	source.commit()
	source.git("gc", "--quiet")
	source.settle()
	what := fmt.Sprintf("Go's `%s` (%s files)", p.realSource, count(strings.Count(source.git("ls-files"), "\n")+1))
	clone := start(p.command("git", "clone", "--quiet", "--depth=1", "file://"+source.root, p.path("go-clone"))).wait(0)
	p.note("for comparison, `git clone --depth 1` of "+what, duration(clone.took))
	p.timeOnce("`analyse` of it over `file://`", "analyse", "file://"+source.root)
	p.timeOnce("`analyse` of it as a folder", "analyse", source.root)
	p.timeOnce("the same again, now current", "analyse", source.root)
	p.timeOnce("`demo` of it, which surveys every file", "demo", source.root)
}

func (p place) bigResult() {
	write(p.path("big.md"), prose(seeded(), p.result))
	p.write(worker, fmt.Sprintf("#!/bin/sh\ntee report.md <%q\n", p.path("big.md")))
	p.commit()
	size := megabytes(int64(p.result))
	p.timeOnce(fmt.Sprintf("`analyse` with a result and a log of %s each", size), "analyse", p.source(0))
	p.timeOnce("`logs` of it", "logs", p.source(0))
	p.timeOnce("`report` of it as HTML", "report", "-o", p.path("big.html"))
	for _, t := range append(p.tools(p.source(0))[3:], p.page()[2]) {
		p.note(t.name+", for it", duration(t.took))
	}
}

// longHistory buries a result under many commits.
func (p place) longHistory() {
	p.run("analyse", p.source(0))
	var stream strings.Builder
	for i := range p.commits {
		stream.WriteString("commit refs/heads/main\n")
		fmt.Fprintf(&stream, "committer Bench <bench@example.invalid> %d +0000\ndata 5\nEdit\n", time.Now().Unix())
		if i == 0 {
			stream.WriteString("from refs/heads/main^0\n")
		}
		fmt.Fprintf(&stream, "M 644 inline diary/entry\ndata 8\n%07d\n", i)
	}
	importer := p.command("git", "fast-import", "--quiet")
	importer.Stdin = strings.NewReader(stream.String())
	start(importer).wait(0)
	p.git("reset", "--quiet", "--hard")
	p.timeOnce(fmt.Sprintf("`analyse` in a workspace of %s commits", count(p.commits)), "analyse", p.source(1))
	p.timeOnce("`analyse --force` of a result under them all", "analyse", "--force", p.source(0))
	p.timeOnce("`report` there", "report", "-o", p.path("history.html"))
	p.timeOnce("`doctor` there", "doctor")
}

func (p place) wideContext() {
	random := seeded()
	for i := range p.contextFiles {
		p.write(fmt.Sprintf("notes/%03d/%05d.md", i%100, i), prose(random, 1000))
	}
	p.write("drover.toml", settings+"\n[methods.list]\ncontext = [\"notes\"]\n")
	p.commit()
	p.git("gc", "--quiet")
	p.settle()
	p.timeOnce(fmt.Sprintf("first `add` with %s `context` files", count(p.contextFiles)), "add", p.source(0))
	p.timeOnce("a second `add`", "add", p.source(1))
	p.timeOnce("`resume` of the two", "resume")
}
