package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/drover-cli/drover/internal/app/findings"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

const (
	// The worker of a studied workspace hands in the summary that the source has for its method.
	studiedWorkflow = `
def analyse(target):
    return ask(%q, "Go.", outputs = ["report.md", "summary.json"])
`
	studiedWorker = `cp "$DROVER_SOURCE/$DROVER_ROLE.json" summary.json
echo 'The key is logged at main.go:2.' >report.md`
	studiedCode = "package main\nlog(key)\npassword = \"hunter2\"\nquery(name)\nopen(file)\n"

	loggedKey = `{"title": "Logs the key <img src=x>", "severity": "high", "rule": "secret", ` +
		`"evidence": {"path": "main.go", "line": 2, "quote": "log(key)"}}`
	rawQuery = `{"title": "Builds a query", "severity": "low", "rule": "sql", "evidence": "main.go:4"}`
	openFile = `{"title": "Leaks a file", "severity": "medium", "rule": "leak", "evidence": "main.go:5"}`

	euBilling = "billing-service-for-the-customers-of-the-region-eu"
	usBilling = "billing-service-for-the-customers-of-the-region-us"

	rowNames = "#table td .identity b"
)

// studiedWorkspace has three targets under the method m, of which api is under audit too.
// The last batch changed api: its licence, and two of its findings. first is the commit before all results.
func studiedWorkspace(t *testing.T) (s *drovertest.Sandbox, first string) {
	s = drovertest.Scripted(t, fmt.Sprintf(studiedWorkflow, "m"), studiedWorker, "")
	s.Commit(map[string]string{"methods/audit/workflow.star": fmt.Sprintf(studiedWorkflow, "audit")})
	first = strings.TrimSpace(s.Git("rev-parse", "HEAD"))
	s.Write("home/.gitconfig",
		fmt.Sprintf("[url %q]\ninsteadOf = https://github.com/acme/\n", "file://"+s.Path("sources")+"/"))
	s.Sources("api", euBilling, usBilling)
	commit := func(name, summary string) {
		s.Write("sources/"+name+"/main.go", studiedCode)
		s.Write("sources/"+name+"/m.json", summary)
		s.GitIn(s.Path("sources/"+name), "add", ".")
		s.GitIn(s.Path("sources/"+name), "commit", "-q", "-m", "Change")
	}
	const summary = `{"licence": %q, "ci": %q, "lines": %d, "remark": %q, "findings": [%s]}`
	s.Write("sources/api/audit.json", `{"grade": "B", "lines": 7}`)
	commit("api", fmt.Sprintf(summary, "GPL", "travis ci", 20000, "=1+1", loggedKey+","+openFile))
	commit(euBilling, fmt.Sprintf(summary, "MIT", "", 300, ` @say "a, b"`, rawQuery+","+loggedKey))
	commit(usBilling, strings.Replace(fmt.Sprintf(summary, "BSD", "actions", -5, "＝bell BEL", ""), "BEL", `\u0007`, 1))
	s.Run("analyse", "github.com/acme/api", "github.com/acme/"+euBilling, "github.com/acme/"+usBilling).Exits(0)
	s.Run("analyse", "--method", "audit", "github.com/acme/api").Exits(0)
	commit("api", fmt.Sprintf(summary, "MIT", "travis ci", 20000, "=1+1", loggedKey+","+rawQuery))
	s.Run("analyse", "github.com/acme/api").Exits(0)
	return s, first
}

// studiedPage is the page of a studied workspace. Each of its steps starts from the plain table.
type studiedPage struct {
	browserPage
	*drovertest.Sandbox
}

func (p studiedPage) reset() {
	p.eval(`choose(DEFAULT_VIEW)`)
	p.showsOnly(rowNames, "api|"+euBilling+"|"+usBilling)
}

func TestThePageAnswersQuestionsAboutAllResults(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	s, first := studiedWorkspace(t)
	s.Run("report", "-o", s.Path("page.html")).Exits(0)
	if strings.Contains(s.Read("page.html"), "hunter2") || strings.Contains(s.Read("page.html"), "query(name)") {
		t.Error("the saved page holds source text that no worker quoted")
	}
	s.Run("report", "--since", first, "-o", s.Path("all.html")).Exits(0)
	if added := strings.Count(s.Read("all.html"), `"change":"added"`); added != 4 {
		t.Errorf("since the first commit, the page has %d results added, want 4", added)
	}
	s.Run("report", "--since", "never", "-o", s.Path("all.html")).Exits(1)

	p := studiedPage{openInBrowser(t, "file://"+s.Path("page.html")), s}
	for _, step := range []func(){
		p.joinsMethods, p.understandsFilters, p.completesFilters, p.chartsColumns, p.listsFindings, p.listsChanges,
		p.comparesTargets, p.exportsWhatIsShown, p.followsKeysAndHistory, p.fitsANarrowScreen,
	} {
		p.reset()
		step()
	}
	server, address := startServing(s)
	defer func() { _, _ = server.Process.Signal(os.Interrupt), server.Wait() }()
	p.browserPage = openInBrowser(t, address)
	p.showsCitedLines()
	p.followsCommits(first)
}

func (p studiedPage) joinsMethods() {
	p.shows("#table th", "|Target|Status|grade|audit.lines|m.lines|licence|")
	p.shows("#row-0 td", "|integrated|B|7|20,000|MIT|travis ci|")
	p.click("#chooser summary", "Columns")
	p.click("#columns label", "licence")
	p.shows("#table th", "|m.lines|ci|")
	p.isAccessible()
	p.press(kb.Escape)
	p.click("#table td", "api")
	p.click("#about button", "audit")
	p.click("#tabs button", "summary.json")
	p.shows("#pane dt, #pane dd", "|grade|B|")

	// A target that is done under one method and not under the other is not done.
	const setStatus = `data.rows.get("audit:github.com/acme/api").status = %q, draw()`
	p.eval(fmt.Sprintf(setStatus, "stopped"))
	p.fills("#search", "-status=integrated")
	p.showsOnly("#table td .status", "stopped")
	p.eval(fmt.Sprintf(setStatus, "integrated"))
}

func (p studiedPage) understandsFilters() {
	for query, want := range map[string]string{
		`ci=""`: "eu", `ci:`: "pi|us", `-grade:`: "", `grade!=a`: "pi", `lines > 10000`: "pi", `audit.lines>10`: "",
		`licence!=mit`: "us", `bsd OR travis`: "pi|us", `(bsd or lines<1000) -ci:`: "eu", `-(bsd OR travis)`: "eu",
		`“travis ci”`: "pi", `"travis ci"`: "pi", `remark:"\"a, b\""`: "eu", `=1+1`: "pi", `method=audit`: "pi",
		`severity:high`: "pi|eu", `-rule=sql`: "us", `rule=leak`: "", `state=resolved`: "pi",
		`-(grade=a OR grade=c)`: "pi", `-(grade=a mit)`: "pi|us", `grade=b OR bsd`: "pi|us",
	} {
		p.fills("#search", query)
		p.reads(`$("#empty").textContent.includes("Reading")`, "false")
		p.reads(`view.q + " " + $("#search").ariaInvalid + " " + table.lines.map((row) => row.identity.slice(-2)).join("|")`,
			query+" false "+want)
	}
	for query, want := range map[string]string{
		`lines>many`: "needs a number", `licence>3`: "has no numbers", `mit OR`: "both sides", `(mit`: "not closed",
		`(mit))`: "not opened", `lines=>5`: "Write >=", `licence>2027-01`: "has no dates", `severity>3`: "has no numbers",
	} {
		p.fills("#search", query)
		p.shows("#advice .problem", want)
	}
	p.fills("#search", "license:bsd")
	p.shows("#advice .problem", "There is no column license.")
	p.click("#advice button", "Use licence")
	p.showsOnly(rowNames, usBilling)
}

func (p studiedPage) completesFilters() {
	p.eval(`$("#search").focus()`)
	p.press("lic" + kb.Tab + "b" + kb.Tab)
	p.reads(`$("#search").value`, "licence:BSD ")
	p.press(kb.Enter + kb.Enter)
	p.shows("#subject", usBilling)
	p.eval(`$("#search").focus()`)
	p.press(kb.Escape)
	p.reads(`[$("#search").value, table.lines.length, $("#detail").hidden]`, ",3,false")
	p.press(kb.Escape + "?")
	p.reads(`[$("#detail").hidden, $("#help").open]`, "true,true")
	p.isAccessible()
	p.click("#help button", "Close")
}

func (p studiedPage) chartsColumns() {
	p.click("#views button", "Overview")
	p.showsOnly(".chart[aria-label=licence] .bar", "MIT2|BSD1")
	p.showsOnly(".chart[aria-label=Severity] .bar", "high2|low2")
	p.isAccessible()
	p.click(".chart[aria-label=ci] .bar", "none")
	p.showsOnly("#overview h2", "1 target|2 findings")
	p.click(".chart[aria-label=Severity] .bar", "low")
	p.showsOnly(rowNames, euBilling)
	p.shows("#table td", "Builds a query")
}

func (p studiedPage) listsFindings() {
	var listed struct{ Findings []findings.Row }
	p.Run("findings", "--json", "github.com/acme/api").Exits(0).Decode(&listed)
	link := listed.Findings[0].First().Link()
	p.click("#views button", "Findings")
	p.showsOnly("#table td:nth-child(2)", "high|high|low|low")
	p.shows("#row-0 td", "|Logs the key <img src=x>|open|main.go:2|secret|log(key)|")
	p.reads(`$("#row-0 a").href`, link)
	p.click("#table th button", "Severity")
	p.click("#table th button", "Severity")
	p.showsOnly("#table td:nth-child(2)", "low|low|high|high")
	p.fills("#group", "rule")
	p.showsOnly("#table .group", "sql2 findings|secret2 findings")
	p.click("#table .group", "secret")
	p.click("#table td", "api")
	p.shows("#pane h3, #pane pre", "|Logs the key <img src=x>|log(key)|")
	p.isInert()
	p.scheme("dark")
	p.isAccessible()
	p.scheme("light")
	p.click("#tabs button", "report.md")
	p.reads(`[$("#pane .prose a")?.href, $("#pane .peek")]`, link+",")
	p.fills("#search", "lines>1000")
	p.click("#statuses button", "resolved")
	p.showsOnly("#table td:nth-child(3)", "Leaks a file")
}

func (p studiedPage) listsChanges() {
	p.click("#views button", "Changes")
	p.shows("#table td", "|changed|field|licence|GPL|MIT|")
	p.shows("#table td", "|new|finding|Builds a query|")
	p.click("#table td", "Leaks a file")
	p.shows("#pane .status", "|medium|resolved|")
	p.isAccessible()
}

func (p studiedPage) comparesTargets() {
	p.eval(`table.grid.focus()`)
	p.press(kb.Home + " " + kb.End + " ")
	p.click("#views button", "Compare 2")
	p.showsOnly("#compare thead b", "api|"+usBilling)
	p.shows("#compare .differs > *", "|licence ≠|MIT|BSD|")
	const report = "The key is logged at main.go:2.\n"
	p.shows("#compare tbody tr > *", "|Report of audit|"+report+"||Report of m|"+report+"|"+report+"|")
	p.isAccessible()
}

func (p studiedPage) exportsWhatIsShown() {
	column := func(records [][]string, name string) (cells []string) {
		for _, record := range records[1:] {
			cells = append(cells, record[slices.Index(records[0], name)])
		}
		return cells
	}
	written, err := csv.NewReader(strings.NewReader(p.Run("report", "--csv", "--method", "m").Exits(0).Stdout)).ReadAll()
	if err != nil {
		p.t.Fatal(err)
	}
	p.fills("#method", "m")
	exported := p.exports()
	for _, name := range []string{"remark", "lines", "ci"} {
		if got, want := column(exported, name), column(written, name); !slices.Equal(got, want) {
			p.t.Errorf("the page exports %s as %q, and the command as %q", name, got, want)
		}
	}
	p.fills("#search", "mit")
	p.click("#table th button", "ci")
	p.click("#table th button", "lines")
	p.click("#table th button", "lines")
	p.click("#columns label", "remark")
	exported = p.exports()
	if !slices.Equal(column(exported, "lines"), []string{"300", "20000"}) || slices.Contains(exported[0], "remark") {
		p.t.Errorf("filtered, sorted and without remarks, the page exports %q", exported)
	}
}

func (p studiedPage) followsKeysAndHistory() {
	p.do(chromedp.Click(`#table th [data-id="m.lines"]`))
	p.press(kb.Home + kb.Enter)
	p.reads(`[view.sort, $("#subject").textContent, document.activeElement.id]`, "-m.lines,github.com/acme/api,pane")
	p.press("jjk")
	p.shows("#subject", euBilling)
	p.eval(`history.back()`)
	p.reads(`[view.sort, $("#detail").hidden, document.activeElement === table.grid]`, "-m.lines,true,true")
}

func (p studiedPage) fitsANarrowScreen() {
	p.do(chromedp.EmulateViewport(390, 800))
	p.reads(`innerWidth`, "390")
	p.eval(`drawStage(), table.scroller.scrollLeft = 400`)
	const endInSight = `((end) => end.contains(document.elementFromPoint(end.getBoundingClientRect().right - 3,
		end.getBoundingClientRect().top + 8)) && end.textContent)($("#row-1 b > :last-child"))`
	p.reads(`[table.scroller.scrollLeft, document.documentElement.scrollWidth, `+endInSight+`]`, "400,390,-region-eu")
	p.eval(`table.scroller.scrollLeft = 0`)
	p.isAccessible()
}

func (p studiedPage) showsCitedLines() {
	p.click("#views button", "Findings")
	p.click("#table td", "Builds a query")
	p.showsOnly("#pane .lines .cited", "query(name)")
	p.click("#tabs button", "report.md")
	p.click("#pane .peek", "lines")
	p.showsOnly("#pane .lines .cited", "log(key)")
	p.isAccessible()
	p.Write("outside", "one\n")
	outside := fmt.Sprintf(`ask("lines", {key: view.open, place: %q}).then(JSON.stringify, (error) => error.message)`,
		strings.Repeat("../", 20)+p.Path("outside:1"))
	if got := p.awaits(outside); !strings.Contains(got, "the source has no file") {
		p.t.Errorf("a place outside the source gives %s", got)
	}
	p.Run("clean", "--sources").Exits(0)
	p.click("#tabs button", "Finding")
	p.shows("#pane .lines", "The source is not on this machine")
}

func (p studiedPage) followsCommits(first string) {
	p.Run("dismiss", p.eval("view.finding"), "--reason", "Only in tests").Exits(0)
	p.shows("#statuses button", "dismissed1")
	p.shows("#pane .notice", "Dismissed: Only in tests")
	p.click("#views button", "Changes")
	p.fills("#since", first)
	p.shows("#statuses button", "added4")
	p.fills("#since", "never")
	p.shows("#empty", "neither a commit")
}

// reachesRowsOutOfSight needs a page of commitResults, of which the filter keeps 145.
func reachesRowsOutOfSight(p browserPage) {
	p.eval(`closeDetail(), getSelection().empty(), document.execCommand("selectAll")`)
	const copied = `((clipboardData) => (
		document.body.dispatchEvent(new ClipboardEvent("copy", {clipboardData, bubbles: true})),
		clipboardData.getData("text/plain").match(/^example.invalid\S+\t/gm)?.length))(new DataTransfer())`
	p.reads(copied, "145")
	p.eval(`getSelection().selectAllChildren($("#row-0"))`)
	p.reads(copied, "undefined")
	p.do(chromedp.KeyEvent("a", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	p.eval(`moveCursor(Infinity)`)
	p.reads(copied, "145")
	p.eval(`addEventListener("beforeprint", () => window.printed = document.querySelectorAll("#table td b").length)`)
	if pages, rows := p.printedPages(), p.eval("window.printed"); pages < 3 || rows != "145" {
		p.t.Errorf("%s rows are printed on %d pages", rows, pages)
	}
	p.click("#views button", "Overview")
	p.click(".chart[aria-label=lines] .bar", "50K to <100K")
	p.showsOnly("#overview h2", "31 targets|310 findings")
}
