package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func submatches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestTheReferenceHasEveryCommandAndFlag(t *testing.T) {
	t.Parallel()
	s, reference := drovertest.New(t), readDoc(t, "docs/commands.md")
	commands := submatches(`(?m)^  ([a-z]+) +[A-Z]`, s.Run("--help").Exits(0).Stdout)
	if len(commands) < 20 {
		t.Fatalf("found only %v", commands)
	}
	for _, command := range commands {
		if command != "help" && !regexp.MustCompile("(?m)^\\| `"+command+"[ `]").MatchString(reference) {
			t.Errorf("the reference lacks %s", command)
		}
		for _, flag := range submatches(`(?m)^ +(?:-\w, )?(--[a-z-]+)`, s.Run(command, "--help").Exits(0).Stdout) {
			if !regexp.MustCompile("`" + flag + "[ `]").MatchString(reference) {
				t.Errorf("the reference lacks %s %s", command, flag)
			}
		}
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../docs/*.md")
	howTos, _ := filepath.Glob("../../docs/howto/*.md")
	top, _ := filepath.Glob("../../*.md")
	for _, path := range slices.Concat(pages, howTos, top) {
		page := strings.TrimPrefix(path, "../../")
		for _, link := range submatches(`\]\(([^):]+)\)`, readDoc(t, page)) {
			file, anchor, _ := strings.Cut(link, "#")
			linked := page
			if file != "" {
				linked = filepath.Join(filepath.Dir(page), file)
			}
			anchors := strings.ToLower(strings.NewReplacer(" ", "-", "`", "", ",", "", "'", "").Replace(readDoc(t, linked)))
			if anchor != "" && !strings.Contains(anchors, "#-"+anchor+"\n") {
				t.Errorf("%s links to %s, which has no such heading", page, link)
			}
		}
	}
}
