package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// history is a copy of a clone, which can be put back to what it was in an earlier week.
type history struct {
	place
	name, url string
	// commits has one commit for each week, oldest first.
	commits []string
}

// histories copies the clones, each with its last weeks.
func (r *rig) histories(weeks int) []history {
	clones := r.clones
	if len(clones) == 0 {
		clones = []string{r.module}
	}
	check(os.MkdirAll(r.path("sources"), 0o755))
	var all []history
	for _, clone := range clones {
		clone = must(filepath.Abs(clone))
		dir := must(os.MkdirTemp(r.path("sources"), "history-"))
		h := history{place: place{r, dir}, name: filepath.Base(clone), url: remoteHost + filepath.Base(dir)}
		h.git("clone", "--quiet", "--bare", "--template=", clone, ".")
		h.commits = h.weekly(weeks)
		if h.commits == nil {
			h.name += " (too young, so a commit stands for a week)"
			h.commits = h.latest(weeks)
		}
		h.git("symbolic-ref", "HEAD", "refs/heads/replayed")
		all = append(all, h)
	}
	return all
}

// weekly is the branch's tip at weekly steps up to its last commit, or nil if it did not exist then.
func (h history) weekly(weeks int) (commits []string) {
	last := time.Unix(must(strconv.ParseInt(h.git("log", "-1", "--format=%ct"), 10, 64)), 0).UTC()
	for ago := weeks - 1; ago >= 0; ago-- {
		before := fmt.Sprint("--min-age=", last.AddDate(0, 0, -7*ago).Unix())
		commit := h.git("rev-list", "-1", "--first-parent", before, "HEAD")
		if commit == "" {
			return nil
		}
		commits = append(commits, commit)
	}
	return commits
}

// latest is the last n commits. The oldest repeats if there are too few.
func (h history) latest(n int) []string {
	commits := strings.Fields(h.git("rev-list", "--first-parent", fmt.Sprint("--max-count=", n), "HEAD"))
	for len(commits) < n {
		commits = append(commits, commits[len(commits)-1])
	}
	slices.Reverse(commits)
	return commits
}

// turnTo puts the history at a week, counted from 0.
func (h history) turnTo(week int) { h.git("update-ref", "HEAD", h.commits[week]) }

// revisions counts the weeks that brought a new commit, and the first.
func (h history) revisions() int { return len(slices.Compact(slices.Clone(h.commits))) }
