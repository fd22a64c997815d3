package main

import (
	"fmt"
	"strconv"
	"testing"
)

// measurePage times a page by the browser's own clock, each change up to the end of its layout.
func measurePage(b *testing.B, p browserPage) {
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
			total := 0.0
			for b.Loop() {
				p.eval(`choose({q: "", sort: "", group: ""}), scope.sheet.sorted = null`)
				total += timed("choose(" + change + ")")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(total/float64(b.N), "ms")
		})
	}
	measure("targets/sort", `{sort: "-lines"}`)
	measure("targets/filter", `{q: "rust"}`)
	const open = `choose(scope.sheet.opens(scope.sheet.rows[5000]));
		while (!$("#pane h1")) await new Promise((go) => setTimeout(go))`
	b.Logf("a report opened in %.0f ms", timed(open))
	const list = `choose({open: "", show: "findings"});
		while (!scope.sheet) await new Promise((go) => setTimeout(go))`
	b.Logf("the findings were listed in %.0f ms", timed(list))
	p.shows("#shown", "|100,000 findings|")
	measure("findings/sort by severity", `{sort: "-severity"}`)
	measure("findings/sort by title", `{sort: "+title"}`)
	measure("findings/filter by column", `{q: "severity:high language=go"}`)
	measure("findings/filter by word", `{q: "wait123"}`)
	measure("findings/group", `{group: "rule"}`)
	b.Logf("the overview was drawn in %.0f ms", timed(`choose({group: "", show: "overview"})`))
}
