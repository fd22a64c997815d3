package integrate

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/workspace/result"
)

// cpuTime is what this process and its finished children have used.
func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var used syscall.Rusage
		_ = syscall.Getrusage(who, &used)
		total += time.Duration(used.Utime.Nano() + used.Stime.Nano())
	}
	return total
}

// BenchmarkRound commits new results in a 2,500-file workspace. Run it with
// -benchtime 5x, since each round adds to the results that exist.
func BenchmarkRound(b *testing.B) {
	for _, existing := range []int{100, 10_000} {
		b.Run(fmt.Sprint("existing=", existing), func(b *testing.B) {
			f := newFixture(b)
			random := rand.New(rand.NewPCG(1, 2))
			slug := func() string { return fmt.Sprintf("github.com-owner-%012x", random.Uint64()>>16) }
			content := func() files { return files{"report.md": strings.Repeat(slug()+"\n", 100)} }
			for i := range 2500 {
				f.Write(fmt.Sprintf("notes/%d/%d.md", i%50, i), slug())
			}
			for range existing {
				folder := "results/review/" + slug()
				f.Write(folder+"/report.md", folder)
				provenance := fmt.Sprintf(`{"format":1,"identity":%q,"name":%q}`, folder, strings.Repeat("n", 700))
				f.Write(folder+"/"+result.ProvenanceFile, provenance)
			}
			f.sh("git -c core.bigFileThreshold=1 add -A; git commit -qm fill; git repack -adq --window=0; sync -f .")

			b.Run("lookups", func(b *testing.B) {
				for b.Loop() {
					reader, err := result.OpenReader(b.Context(), f.in.ws, "main", "results/review")
					must(b, err)
					for _, slug := range reader.Slugs() {
						_, _, err := reader.Lookup(slug)
						must(b, err)
					}
					must(b, reader.Close())
				}
			})
			for _, size := range []int{1, 20, 200} {
				b.Run(fmt.Sprint("round=", size), func(b *testing.B) {
					var cpu time.Duration
					for b.Loop() {
						b.StopTimer()
						pubs := make([]Publication, size)
						for i := range pubs {
							pubs[i] = f.publish(slug(), content())
						}
						b.StartTimer()
						start := cpuTime()
						if got := f.integrate(pubs...)[pubs[0].Run]; got.Commit == "" {
							b.Fatal(got.Refusal)
						}
						cpu += cpuTime() - start
					}
					b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*size), "ms/result")
					b.ReportMetric(cpu.Seconds()*1000/float64(b.N*size), "cpu-ms/result")
				})
			}
		})
	}
}

// BenchmarkGrowth fills one folder in rounds of 20, merging of packs
// included. Run it with -benchtime 1x.
func BenchmarkGrowth(b *testing.B) {
	const total, size, part = 10_000, 20, 2000
	for b.Loop() {
		f := newFixture(b)
		random := rand.New(rand.NewPCG(1, 2))
		var cpu, slowest time.Duration
		for done := size; done <= total; done += size {
			pubs := make([]Publication, size)
			for i := range pubs {
				pubs[i] = f.publish(fmt.Sprintf("github.com-owner-%012x", random.Uint64()>>16), report)
			}
			used, start := cpuTime(), time.Now()
			if got := f.integrate(pubs...)[pubs[0].Run]; got.Commit == "" {
				b.Fatal(got.Refusal)
			}
			cpu += cpuTime() - used
			slowest = max(slowest, time.Since(start))
			if done%part == 0 {
				b.Logf("to %d results: %v of CPU each, slowest round %v", done, cpu/part, slowest)
				cpu, slowest = 0, 0
			}
		}
		b.Log(f.Git("count-objects", "-vH"))
	}
}
