package main

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
)

// busyTime is the CPU time in milliseconds that the page's thread has taken. Other programs hardly change it.
func (p browserPage) busyTime() float64 {
	if _, err := chromedp.Call(p.ctx, performance.Enable, performance.EnableParams{}); err != nil {
		p.t.Fatal(err)
	}
	all, err := chromedp.Call(p.ctx, performance.GetMetrics, cdp.Empty{})
	if err != nil {
		p.t.Fatal(err)
	}
	for _, metric := range all.Metrics {
		if metric.Name == "ThreadTime" {
			return metric.Value * 1000
		}
	}
	p.t.Fatal("the browser does not report its thread's time")
	return 0
}

// measurePage times a page by the browser's own clock, each change up to the end of its layout.
func measurePage(b *testing.B, p browserPage) {
	p.busyTime()
	p.do(chromedp.Reload())
	b.Logf("loading took %.0f ms of CPU", p.busyTime())
	b.Log("the table was drawn after", p.eval(`Math.round(performance.getEntriesByName("drawn")[0].startTime)`), "ms")
	const wholeFile = `Math.round(performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd)`
	b.Log("the whole file was read after", p.eval(wholeFile), "ms")
	timed := func(action string) float64 {
		took, _ := strconv.ParseFloat(p.awaits(fmt.Sprintf(`(async () => {
			const began = performance.now();
			%s;
			document.body.offsetHeight;
			return performance.now() - began;
		})()`, action)), 64)
		return took
	}
	measure := func(name, change string) {
		b.Run(name, func(b *testing.B) {
			var total, busy float64
			for b.Loop() {
				p.eval(`choose({q: "", sort: "", group: ""}), scope.sheet.sorted = null`)
				before := p.busyTime()
				total += timed("choose(" + change + ")")
				busy += p.busyTime() - before
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(total/float64(b.N), "ms")
			b.ReportMetric(busy/float64(b.N), "cpu-ms")
		})
	}
	measure("targets/sort", `{sort: "-lines"}`)
	measure("targets/filter", `{q: "rust"}`)
	const open = `choose(scope.sheet.opens(scope.sheet.rows[5000]));
		while (!$("#pane h1")) await new Promise((go) => setTimeout(go))`
	b.Logf("a report opened in %.0f ms", timed(open))
	const list = `choose({q: "", open: "", show: "findings"});
		while (!scope.sheet) await new Promise((go) => setTimeout(go))`
	before := p.busyTime()
	took := timed(list)
	b.Logf("the findings were listed in %.0f ms, with %.0f ms of CPU", took, p.busyTime()-before)
	p.shows("#shown", "|100,000 findings|")
	measure("findings/sort by severity", `{sort: "-severity"}`)
	measure("findings/sort by title", `{sort: "+title"}`)
	measure("findings/filter by column", `{q: "severity:high language=go"}`)
	measure("findings/filter by word", `{q: "wait123"}`)
	measure("findings/group", `{group: "rule"}`)
	b.Logf("the overview was drawn in %.0f ms", timed(`choose({group: "", show: "overview"})`))
}
