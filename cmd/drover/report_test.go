package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/creack/pty"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
	"github.com/drover-cli/drover/internal/workspace/result"
	"github.com/drover-cli/drover/internal/workspace/source"
)

// hostileWorkspace has agents that put markup wherever they can. It loads from a
// server of the test's own, which must hear nothing. The target "slow" waits for the file "go".
func hostileWorkspace(t *testing.T) (s *drovertest.Sandbox, hostile string) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the page loaded %s", r.URL)
	}))
	t.Cleanup(elsewhere.Close)
	hostile = `</script><!--<script>window.ran=1</script>"'><img src=` + elsewhere.URL +
		`/img onerror=window.ran=1>{{script}}`
	s = drovertest.Scripted(t, `
HOSTILE = `+strconv.Quote(hostile)+`
def analyse(target):
    if target.name == "stopped":
        stop(HOSTILE)
    files = ask("write", HOSTILE, outputs = ["report.md", "summary.json"], agent = "lead")
    return {"report.md": files["report.md"], "summary.json": files["summary.json"], "<img src=x>.html": HOSTILE}
`, `cat "$SANDBOX/hostile"; cat "$SANDBOX/hostile" >&2
case $DROVER_AGENT.$DROVER_TURN in
lead.1) drover delegate helper <"$SANDBOX/hostile" ;;
helper.1) case $DROVER_TARGET in *slow) until test -e "$SANDBOX/go"; do sleep 0.05; done ;; esac ;;
*) cp "$SANDBOX/report.md" "$SANDBOX/summary.json" . ;;
esac`, "[agents.lead]\ndelegates = [\"helper\"]\n[agents.helper]\n")
	summary, _ := json.Marshal(map[string]any{
		hostile: hostile, "__proto__": map[string]string{"x": "y"}, "constructor": []string{hostile},
	})
	s.Write("hostile", hostile+"\n")
	s.Write("summary.json", string(summary))
	const markdown = "# Verdict\n\n| a |\n|--:|\n| cell |\n\n![picture](%s/md) [run](javascript:window.ran=1)\n\n%s\n"
	s.Write("report.md", fmt.Sprintf(markdown, elsewhere.URL, hostile))
	sources := s.Sources("first", "stopped")
	list, _ := json.Marshal([]map[string]string{{"source": sources[0], "name": "<img src=x>"}, {"source": sources[1]}})
	s.Write("list.json", string(list))
	s.Run("batch", s.Path("list.json")).Exits(2)
	return s, hostile
}

func showsHostileTextAsText(p browserPage, hostile string) {
	p.t.Helper()
	p.shows("#table th", strconv.Quote(hostile))
	p.shows("#table td", "|unknown|")
	p.click("#table td", "stopped")
	p.shows("#about", hostile)
	p.shows("#about code", "drover retry")
	p.isInert()
	p.click("#table td", "first")
	p.shows("#pane h1, #pane td[align=right]", "|Verdict|cell|")
	for _, tab := range []string{"<img src=x>.html", "summary.json", "report.md"} {
		p.click("#tabs button", tab)
		p.shows("#tabs [aria-pressed=true]", tab)
		p.shows("#pane", hostile)
		p.isInert()
	}
	p.click("#tabs button", "Provenance")
	p.shows("#pane dt, #pane dd", "|cost_usd|unknown|")
	p.click("#views button", "Timeline")
	p.shows("#span", "2 runs")
	p.isInert()
	p.click("#views button", "Table")
}

func TestReportPageKeepsAgentsTextAsText(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	s, hostile := hostileWorkspace(t)
	s.Run("report", "-o", s.Path("page.html")).Exits(0)
	showsHostileTextAsText(openInBrowser(t, "file://"+s.Path("page.html")), hostile)
}

// startServing returns drover serve and its address.
func startServing(s *drovertest.Sandbox, flags ...string) (*exec.Cmd, string) {
	s.T.Helper()
	server := s.Command(append([]string{"serve", "--json"}, flags...)...)
	stdout, err := server.StdoutPipe()
	if err != nil {
		s.T.Fatal(err)
	}
	if err := server.Start(); err != nil {
		s.T.Fatal(err)
	}
	var document struct{ URL string }
	if err := json.NewDecoder(stdout).Decode(&document); err != nil {
		s.T.Fatal(err)
	}
	return server, document.URL
}

func askServer(t testing.TB, method, url, host string) (code int, body []byte) {
	t.Helper()
	request, _ := http.NewRequest(method, url, nil)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, body
}

func TestServeFollowsARunWithItsLogsAndDelegations(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	s, hostile := hostileWorkspace(t)
	server, address := startServing(s)
	p := openInBrowser(t, address)
	showsHostileTextAsText(p, hostile)

	run := s.Start("analyse", s.Sources("slow")[0])
	p.click("#table td", "slow")
	p.click("#tabs button", "Delegations")
	p.shows("#pane li li summary > *", "|helper|running|dispatched|")
	p.shows("#pane li li pre", hostile)
	p.isInert()
	p.click("#tabs button", "Logs")
	p.shows("#pane .stdout", hostile)
	p.shows("#pane .stderr", hostile)
	p.isInert()
	s.Write("go", "")
	run.Finish().Exits(0)
	p.shows("#statuses button", "|integrated2|stopped1|")
	p.click("#tabs button", "report.md")
	p.shows("#pane h1", "Verdict")

	s.Run("ask", "lead", "Hello.").Exits(0)
	p.click("#views button", "Sessions")
	p.click("#sessions button", "lead")
	p.shows("#pane li li summary > *", "|helper|answered|delivered|")
	p.shows("#pane h3", "|Turn 2: delivery from helper ")

	if err := server.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := server.Wait(); err != nil {
		t.Errorf("serve did not end cleanly: %v", err)
	}
	p.shows("#notices", "does not answer")
}

func TestServeOnlyReadsAndOnlyForLoopback(t *testing.T) {
	t.Parallel()
	s := drovertest.New(t)
	server, address := startServing(s)
	defer func() { _, _ = server.Process.Signal(os.Interrupt), server.Wait() }()
	var table struct{ Version int64 }
	if _, body := askServer(t, "GET", address+"api/table", ""); json.Unmarshal(body, &table) != nil {
		t.Fatalf("the table is %s", body)
	}
	for _, c := range []struct {
		method, path, host string
		want               int
	}{
		{"HEAD", "", "localhost", 200}, {"GET", "report.csv", "", 200},
		{"GET", fmt.Sprint("api/table?since=", table.Version), "", 204},
		{"GET", "report.json", "rebound.example", 403}, {"POST", "api/table", "", 405},
		{"GET", "api/detail?key=m:none", "", 404}, {"GET", "api/logs?session=abcdef", "", 404},
		{"GET", "drover.toml", "", 404},
	} {
		if code, body := askServer(t, c.method, address+c.path, c.host); code != c.want {
			t.Errorf("%+v gets %d: %s", c, code, body)
		}
	}
	taken := s.Run("serve", "--addr", strings.Split(address, "/")[2]).Exits(1)
	if !strings.Contains(taken.Stderr, "is in use") {
		t.Errorf("a second server says %q", taken.Stderr)
	}
}

func TestReportPrintsNoPageOnATerminal(t *testing.T) {
	t.Parallel()
	s := drovertest.New(t)
	report := s.Command("report")
	terminal, err := pty.Start(report)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	shown, _ := io.ReadAll(terminal) // it ends in EIO
	_, path, _ := strings.Cut(strings.TrimSpace(string(shown)), "file://")
	page, _ := os.ReadFile(path)
	if err := report.Wait(); err != nil || !strings.HasPrefix(string(page), "<!doctype html>") ||
		s.Git("status", "--porcelain") != "" {
		t.Errorf("%v; the terminal shows %q", err, shown)
	}
}

// commitResults commits n results with reports of about 6 KB and ten findings, and returns their identities.
func commitResults(s *drovertest.Sandbox, n int) (identities []string) {
	importer := exec.Command("git", "fast-import", "--quiet")
	importer.Dir, importer.Env = s.Workspace, s.Env
	stdin, _ := importer.StdinPipe()
	if err := importer.Start(); err != nil {
		s.T.Fatal(err)
	}
	stream := bufio.NewWriter(stdin)
	const header = "commit refs/heads/main\ncommitter Test <test@example.com> 0 +0000\ndata 0\nfrom refs/heads/main^0\n"
	fmt.Fprint(stream, header)
	for i := range n {
		name, started := fmt.Sprintf("repo%05d", i), time.Unix(1.8e9+int64(i)*300, 0)
		identities = append(identities, "example.invalid/team/"+name)
		report := "# On " + name + "\n\n"
		for j := range 50 {
			report += fmt.Sprintf("- **Finding %d**: `file%d.go:%d` keeps its lock while it waits, "+
				"so that other callers queue up behind it.\n",
				j, i*j%977, i+j)
		}
		findings := make([]string, 10)
		for j := range findings {
			findings[j] = fmt.Sprintf(`{"title": "wait%d keeps its lock", "severity": %q, "rule": "rule-%d", `+
				`"evidence": {"path": "file%d.go", "line": %d, "quote": "wait%[1]d(lock)"}}`,
				(i*10+j)*7919%100003, []string{"low", "high", "medium"}[(i+j)%3], i*j%20, i*j%977, i+j+1)
		}
		summary := fmt.Sprintf(`{"id": 900719925474099%05d, "lines": %d, "language": %q, `+
			`"tests": {"unit": %d, "fuzz": %v}, "verdict": "Sound, with %d reservations.", "findings": [%s]}`,
			i, i*i, []string{"Go", "Rust", "C"}[i%3], i%400, i%2 == 0, i%9, strings.Join(findings, ","))
		provenance, _ := json.Marshal(result.Provenance{
			Format: result.Format, Identity: identities[i], Name: name, Run: name, Method: result.MethodRef{Name: "m"},
			Kind: target.Repository, Source: source.Source{Revision: result.Digest([]byte(name))[:40]},
			Usage:     usage.Usage{KnownUSD: float64(i%90) / 40, Notional: true},
			StartedAt: started, FinishedAt: started.Add(time.Duration(10+i*7%23) * time.Minute),
			Files: map[string]string{
				"report.md": result.Digest([]byte(report)), "summary.json": result.Digest([]byte(summary)),
			},
		})
		for file, text := range map[string]string{
			result.ProvenanceFile: string(provenance), "report.md": report, "summary.json": summary,
		} {
			fmt.Fprintf(stream, "M 644 inline results/m/%s/%s\ndata %d\n%s\n", name, file, len(text), text)
		}
	}
	_, _ = stream.Flush(), stdin.Close()
	if err := importer.Wait(); err != nil {
		s.T.Fatal(err)
	}
	return identities
}

func TestReportPageSortsFiltersAndScrollsByKeyboard(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	s := drovertest.Scripted(t, "def analyse(target):\n    pass\n", "", "")
	commitResults(s, 450)
	s.Run("report", "-o", s.Path("page.html")).Exits(0)
	p := openInBrowser(t, "file://"+s.Path("page.html"))
	const names, first = "#table td b", "#row-0 b"
	p.shows("#totals dd", "(notional)")
	if drawn, _ := strconv.Atoi(p.eval(`document.querySelectorAll("#table tr").length`)); drawn > 100 {
		t.Errorf("the table has %d rows of elements", drawn)
	}
	// As floats, neighbouring ids are equal.
	p.click("#table th button", "id")
	p.shows(names, "|repo00449|repo00448|repo00447|")
	p.shows("#row-0 td", "|90,071,992,547,409,900,449|")
	// As text, 100 would come before 4.
	p.click("#table th button", "lines")
	p.click("#table th button", "lines")
	p.shows(names, "|repo00000|repo00001|repo00002|repo00003|repo00004|")

	// chromedp types the slash even though the page takes its key.
	p.press("/" + kb.Backspace + "language=go lines>100 -repo00012")
	p.shows("#shown", "|145 of 450|")
	p.shows(first, "repo00015")
	p.press(kb.ArrowDown + kb.End + kb.ArrowUp + kb.Enter)
	p.shows("#pane h1", "|On repo00444|")
	p.press(kb.Escape + kb.Home + kb.Enter)
	p.shows("#pane h1", "|On repo00015|")
	if got := p.eval("location.hash"); !strings.Contains(got, "repo00015") || !strings.Contains(got, "lines") {
		t.Errorf("the address keeps only %s", got)
	}
	reachesRowsOutOfSight(p)
}

// BenchmarkReport has 10,000 results with 100,000 findings, each with a run in the queue.
func BenchmarkReport(b *testing.B) {
	s := drovertest.Scripted(b, "def analyse(target):\n    pass\n", "", "[forges]\n\"example.invalid\" = \"github\"\n")
	identities := commitResults(s, 10000)
	s.Git("reset", "-q", "--hard")
	s.Run(append([]string{"add"}, identities...)...).Exits(0)
	measure := func(name string, once func(b *testing.B)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				once(b)
			}
		})
	}
	for _, name := range []string{"page.csv", "page.json", "page.html"} {
		measure(name, func(b *testing.B) {
			report := s.Start("report", "-o", s.Path(name))
			report.Finish().Exits(0)
			b.ReportMetric(float64(len(s.Read(name)))/1e6, "MB")
			b.ReportMetric((report.ProcessState.UserTime() + report.ProcessState.SystemTime()).Seconds(), "cpu-s")
		})
	}
	measure("serve", func(*testing.B) {
		server, _ := startServing(s)
		_, _ = server.Process.Signal(os.Interrupt), server.Wait()
	})
	_, address := startServing(s)
	var table struct{ Version int64 }
	measure("table", func(b *testing.B) {
		_, body := askServer(b, "GET", address+"api/table", "")
		_ = json.Unmarshal(body, &table)
	})
	unchanged := fmt.Sprint(address, "api/table?since=", table.Version)
	measure("idle poll", func(b *testing.B) { askServer(b, "GET", unchanged, "") })

	measurePage(b, openInBrowser(b, "file://"+s.Path("page.html")))
}

func TestReportSparesAListNamedByMistake(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, "", "", "")
	const list = "url\ngithub.com/owner/repo\n"
	s.Write("repos.csv", list)
	s.Run("report", "../repos.csv").Exits(1)
	if s.Read("repos.csv") != list {
		t.Errorf("the list now holds %q", s.Read("repos.csv"))
	}
	for _, name := range []string{"out.csv", "out.csv", "out.json", "out.json", "--output=../repos.csv"} {
		s.Run("report", name).Exits(0)
	}
}
