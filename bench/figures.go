package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

// goal is a target and whether a figure meets it. The zero goal is none.
type goal struct {
	text string
	met  bool
}

func atMost(figure, bound float64, unit string) goal {
	return goal{fmt.Sprintf("at most %g%s", bound, unit), figure <= bound}
}

func atLeast(figure, bound float64, unit string) goal {
	return goal{fmt.Sprintf("at least %g%s", bound, unit), figure >= bound}
}

func within(took, bound time.Duration) goal {
	return atMost(took.Seconds()*1000, bound.Seconds()*1000, " ms")
}

// heading starts a Markdown table, as the docs have it.
func (r *rig) heading(s section) {
	load, _, _ := strings.Cut(string(must(os.ReadFile("/proc/loadavg"))), " ")
	fmt.Fprintf(r.out, "\n## %s (%s; load %s)\n\n| measure | figure | target |\n|---|---|---|\n", s.title, s.name, load)
}

func (r *rig) row(measure, figure string, g goal) {
	if g.text != "" && !g.met {
		g.text += ": **missed**"
	}
	fmt.Fprintf(r.out, "| %s | %s | %s |\n", measure, figure, g.text)
}

// note is a row without a target.
func (r *rig) note(measure, figure string) { r.row(measure, figure, goal{}) }

func (r *rig) machine() string {
	model := "unknown model"
	cpus := must(os.ReadFile("/proc/cpuinfo"))
	if found := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(cpus); found != nil {
		model = string(found[1])
	}
	kernel := strings.TrimSpace(string(must(os.ReadFile("/proc/sys/kernel/osrelease"))))
	size := megabytes(must(os.Stat(r.drover)).Size())
	return fmt.Sprintf("%d cores (%s), Linux %s, %s, %s; drover is %s",
		runtime.NumCPU(), model, kernel, place{r, r.dir}.git("version"), runtime.Version(), size)
}

func duration(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case ms < 1:
		return fmt.Sprintf("%.0f µs", ms*1000)
	case ms < 20:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func megabytes(bytes int64) string {
	if bytes < 10e6 {
		return fmt.Sprintf("%.2f MB", float64(bytes)/1e6)
	}
	return fmt.Sprintf("%.0f MB", float64(bytes)/1e6)
}

func times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

// count groups thousands.
func count(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

// percentile is by nearest rank.
func percentile(samples []time.Duration, p int) time.Duration {
	if len(samples) == 0 {
		failf("nothing was measured")
	}
	return slices.Sorted(slices.Values(samples))[max(0, (len(samples)*p+99)/100-1)]
}
