package git

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Ancestors returns the set of commits that tip contains.
func (r Repo) Ancestors(ctx context.Context, tip string) (map[string]bool, error) {
	out, err := r.run(ctx, nil, "rev-list", tip, "--")
	if err != nil {
		return nil, fmt.Errorf("list the history of %s: %w", tip, err)
	}
	commits := map[string]bool{}
	for commit := range strings.FieldsSeq(string(out)) {
		commits[commit] = true
	}
	return commits, nil
}

// Oldest returns the oldest of some commits, or "" if the repository lacks any of them.
func (r Repo) Oldest(ctx context.Context, commits []string) (string, error) {
	distinct := map[string]bool{}
	var request strings.Builder
	for _, commit := range commits {
		if commit == "" {
			return "", nil
		}
		distinct[commit] = true
		request.WriteString(commit + "\n")
	}
	stdin := strings.NewReader(request.String())
	out, err := r.run(ctx, stdin, "rev-list", "--no-walk=sorted", "--ignore-missing", "--stdin")
	if err != nil {
		return "", fmt.Errorf("order commits by age: %w", err)
	}
	found := strings.Fields(string(out))
	if len(found) == 0 || len(found) < len(distinct) {
		return "", nil
	}
	return found[len(found)-1], nil
}

// TipAt returns the commit at which tip's branch stood at a time, or "" if it is younger than that.
func (r Repo) TipAt(ctx context.Context, tip string, at time.Time) (string, error) {
	return r.line(ctx, "rev-list", "-1", "--first-parent", fmt.Sprint("--min-age=", at.Unix()), tip, "--")
}

// NewestTrailer returns the value of a trailer in the newest of tip's commits that has it, or "".
func (r Repo) NewestTrailer(ctx context.Context, key, tip string) (string, error) {
	out, err := r.line(ctx, "log", "-1", "--no-show-signature", "--basic-regexp", "--grep=^"+key+": ",
		"--format=%(trailers:key="+key+",valueonly)", tip, "--")
	value, _, _ := strings.Cut(out, "\n")
	return value, err
}

// AnyHistory stands for every commit that a ref or a reflog still leads to, as the tip of Versions.
const AnyHistory = ""

// Versions maps each file at or under path to commits that, between them, hold every
// version which it has had in tip's history, newest first. If except is set, only
// the changes that it does not contain are looked at.
func (r Repo) Versions(ctx context.Context, tip, except, path string) (map[string][]string, error) {
	// No path starts with a slash, so that tells a commit from the files that follow it.
	args := []string{
		"-c", "log.showRoot=true", "-c", "log.diffMerges=separate", "log", "-z", "--format=/%H %P", "--name-only",
		"--no-renames", "--no-follow", "--no-show-signature", "--full-history", "-m",
	}
	if tip == AnyHistory {
		args = append(args, "--ignore-missing", "--all", "--reflog")
	} else {
		args = append(args, tip)
	}
	if except != "" {
		args = append(args, "^"+except)
	}
	out, err := r.run(ctx, nil, append(args, "--", path)...)
	if err != nil {
		return nil, fmt.Errorf("read the history of %s: %w", path, err)
	}
	versions := map[string][]string{}
	var commitAndParents []string
	for _, record := range records(out) {
		record = strings.TrimPrefix(record, "\n")
		if commits, isHeader := strings.CutPrefix(record, "/"); isHeader {
			commitAndParents = strings.Fields(commits)
		} else if record != "" {
			versions[record] = append(versions[record], commitAndParents...)
		}
	}
	return versions, nil
}

// FileVersions returns the blobs that a file has been in tip's history, each once.
// There are none if tip does not exist.
func (r Repo) FileVersions(ctx context.Context, tip, path string) ([]string, error) {
	out, err := r.run(ctx, nil, "rev-list", "--ignore-missing", "--objects", "--full-history", "--missing=allow-any",
		tip, "--", path)
	if err != nil {
		return nil, fmt.Errorf("read the history of %s: %w", path, err)
	}
	var blobs []string
	for line := range strings.Lines(string(out)) {
		if oid, isFile := strings.CutSuffix(line, " "+path+"\n"); isFile {
			blobs = append(blobs, oid)
		}
	}
	return blobs, nil
}
