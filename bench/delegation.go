package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/engine/session"
)

// delegation runs the Go benchmarks that sit beside the tests of delegation.
func delegation(r *rig) {
	out := r.goTool("test", "./cmd/drover", "-run=^$", "-bench=Delivery$", fmt.Sprintf("-benchtime=%dx", r.deliveries))
	worst := reported(out, `([\d.]+) p99-ms`, time.Millisecond)
	median := reported(out, `([\d.]+) median-ms`, time.Millisecond)
	r.row("a child's settlement to its idle parent's launch",
		fmt.Sprintf("median %s, p99 %s", duration(median), duration(worst)),
		within(worst, 50*time.Millisecond))

	const few = 1000
	many := 10 * r.queued
	out = r.goTool("test", "./delegation", "-run=^$", "-bench=LookUps",
		fmt.Sprint("-benchtime=", r.idle/10), fmt.Sprint("-delivered=", many))
	for _, name := range []string{"FindByChildTask", "Undelivered"} {
		among := func(records int) time.Duration {
			return reported(out, fmt.Sprintf(`%s/%d\b\S*\s+\d+\s+([\d.]+) ns/op`, name, records), time.Nanosecond)
		}
		ratio := float64(among(many)) / float64(among(few))
		r.row(fmt.Sprintf("`%s`, %s delivered records against %s", name, count(many), count(few)),
			fmt.Sprintf("%s against %s: %s", duration(among(many)), duration(among(few)), times(ratio)), atMost(ratio, 2, "x"))
	}
}

func reported(out, pattern string, unit time.Duration) time.Duration {
	found := regexp.MustCompile(pattern).FindStringSubmatch(out)
	if found == nil {
		failf("no figure like %s in:\n%s", pattern, out)
	}
	return time.Duration(must(strconv.ParseFloat(found[1], 64)) * float64(unit))
}

// sessions times the commands of sessions after a small and a large tree of delegations.
func sessions(r *rig) {
	r.note("`ask`, with no delegation", duration(r.workspace().typical("ask", "helper", "Hello.")))
	for _, tasks := range []int{r.small / 5, r.medium} {
		p := r.workspace()
		asked := p.run("ask", "lead", strconv.Itoa(tasks), "--json")
		var reply session.Reply
		check(json.Unmarshal(asked.stdout.Bytes(), &reply))
		if delivered := strings.Count(p.run("delegations", "--json").text(), `"delivered"`); delivered != tasks {
			failf("%d of %d delegations were delivered", delivered, tasks)
		}
		of := fmt.Sprintf(", %s delegations", count(tasks))
		r.note("`ask`, for each"+of, duration(asked.took/time.Duration(tasks)))
		r.note("`sessions ID`"+of, duration(p.typical("sessions", reply.Session)))
		for _, command := range []string{"sessions", "delegations", "recover"} {
			r.note("`"+command+"`"+of, duration(p.typical(command)))
		}
	}
}
