package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// awaits returns what a promise comes to.
func (p browserPage) awaits(promise string) string {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("("+promise+").then(String)", chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatalf("%s: %v", promise, err)
	}
	return value
}

// reads waits until an expression has a value.
func (p browserPage) reads(expression, want string) {
	p.t.Helper()
	var got string
	if !drovertest.Eventually(func() bool {
		got = p.eval(expression)
		return got == want
	}) {
		p.t.Fatalf("%s is %q, want %q", expression, got, want)
	}
}

// showsOnly waits until the texts of the elements that match are exactly these, joined by bars.
func (p browserPage) showsOnly(selector, want string) {
	p.t.Helper()
	p.reads(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((node) => node.textContent).join("|")`, selector), want)
}

// fills gives a field a value as typing or choosing would.
func (p browserPage) fills(selector, value string) {
	p.t.Helper()
	p.eval(fmt.Sprintf(`["input", "change"].map((type) =>
		Object.assign($(%q), {value: %q}).dispatchEvent(new Event(type)))`, selector, value))
}

func (p browserPage) scheme(name string) {
	p.t.Helper()
	media := emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
	}
	if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, media); err != nil {
		p.t.Fatal(err)
	}
}

// isAccessible holds what is in sight to levels A and AA of WCAG 2.2.
func (p browserPage) isAccessible() {
	p.t.Helper()
	if p.eval("typeof axe") == "undefined" {
		if _, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](agenttest.Axe(p.t)+"\n;true")); err != nil {
			p.t.Fatal(err)
		}
	}
	const check = `axe.run({preload: false, resultTypes: ["violations"],
			runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]})
		.then(({violations, passes}) => passes.length === 0 ? "nothing was checked" : violations.map(({id, nodes}) =>
			id + " at " + nodes.map((node) => node.target) + ": " + nodes[0].failureSummary).join("\n"))`
	if violations := p.awaits(check); violations != "" {
		p.t.Errorf("at %s: %s", p.eval("location.hash"), violations)
	}
}

// exports returns the file that the button Export would save.
func (p browserPage) exports() [][]string {
	p.t.Helper()
	// Blob.text would drop the byte-order mark.
	text := p.awaits(`new Promise((resolve) => {
		URL.createObjectURL = (blob) => (resolve(blob.arrayBuffer()), "#");
		HTMLAnchorElement.prototype.click = () => {};
		$("#export").click();
	}).then((bytes) => new TextDecoder("utf-8", {ignoreBOM: true}).decode(bytes))`)
	text, marked := strings.CutPrefix(text, "\ufeff")
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || !marked {
		p.t.Fatalf("the export is %q (%v), with a byte-order mark: %v", text, err, marked)
	}
	return records
}

// printedPages prints the page.
func (p browserPage) printedPages() int {
	p.t.Helper()
	printed, err := chromedp.Call(p.ctx, page.PrintToPDF, page.PrintToPDFParams{})
	if err != nil {
		p.t.Fatal(err)
	}
	return bytes.Count(printed.Data, []byte("/Type /Page\n"))
}
