package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func largeBatch(r *rig) {
	r.source(r.large + r.rounds)
	small := r.medianRuns(r.small, r.rounds, drover)[drover]
	large := r.medianRuns(r.large, 1, drover)[drover]
	ratio := float64(large.wall) / float64(small.wall)
	measure := fmt.Sprintf("time for each target, %s against %s", count(r.large), count(r.small))
	r.row(measure, times(ratio), atMost(ratio, 1.25, "x"))
	r.refills(large)

	var claims []time.Duration
	for i := range r.rounds {
		large.run("add", r.source(r.large+i))
		claims = append(claims, large.run("resume", "--json").firstClaim())
	}
	claim := percentile(claims, 50)
	measure = fmt.Sprintf("first claim after a restart with %s finished", count(r.large))
	r.row(measure, duration(claim), within(claim, 200*time.Millisecond))

	fmt.Fprintf(r.out, "\n| command | %s finished | %s finished |\n|---|---|---|\n", count(r.small), count(r.large))
	few, many := afterBatch(small), afterBatch(large)
	for i := range few {
		fmt.Fprintf(r.out, "| %s | %s | %s |\n", few[i].name, duration(few[i].took), duration(many[i].took))
	}
}

type timing struct {
	name string
	took time.Duration
}

// afterBatch times what a user does after a batch. It ends with what changes the workspace.
func afterBatch(l batchRun) (timings []timing) {
	list, target := l.list(l.targets), l.source(l.targets/2)
	spelling := strings.NewReplacer("LIST", list, "TARGET", target)
	add := func(line string, measure func(args ...string) time.Duration) {
		args := strings.Fields(line)
		for i := range args {
			args[i] = spelling.Replace(args[i])
		}
		timings = append(timings, timing{"`" + line + "`", measure(args...)})
	}
	repeatable := []string{
		"status", "status --json", "inspect TARGET", "logs TARGET", "resume", "integrate", "batch LIST --dry-run",
	}
	for _, line := range repeatable {
		add(line, l.typical)
	}
	for _, format := range []string{"csv", "json", "html"} {
		add("report -o ../report."+format, l.typical)
	}
	timings = append(append(timings, l.tools(target)...), l.page()...)
	for _, line := range []string{"doctor", "analyse TARGET --force", "batch LIST", "clean"} {
		add(line, func(args ...string) time.Duration { return l.run(args...).took })
	}
	return timings
}

// tools times the MCP tools that read.
func (p place) tools(target string) (timings []timing) {
	client := sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil)
	server := must(client.Connect(p.ctx, &sdk.CommandTransport{Command: p.command(p.drover, "mcp")}, nil))
	defer server.Close()
	named := fmt.Sprintf(`{"target": %q}`, target)
	calls := [][2]string{{"workspace", "{}"}, {"status", "{}"}, {"inspect", named}, {"logs", named}, {"result", named}}
	for _, call := range calls {
		timings = append(timings, timing{"MCP `" + call[0] + "`", p.median(func() {
			reply := must(server.CallTool(p.ctx, &sdk.CallToolParams{Name: call[0], Arguments: json.RawMessage(call[1])}))
			if reply.IsError {
				failf("the tool %s answered %s", call[0], must(json.Marshal(reply.Content)))
			}
		})})
	}
	return timings
}

// serve starts the page's server, and returns its address.
func (p place) serve() (*process, string) {
	said, says, err := os.Pipe()
	check(err)
	defer said.Close()
	cmd := p.command(p.drover, "serve")
	cmd.Stdout = says
	server := start(cmd)
	check(says.Close())
	address, err := bufio.NewReader(said).ReadString('\n')
	if err != nil {
		server.wait(0)
	}
	return server, strings.TrimSpace(address)
}

// page times the requests of the live page.
func (p place) page() []timing {
	server, address := p.serve()
	defer func() { <-server.interrupt().exited }()
	get := func(path string) []byte {
		response, err := http.Get(address + path)
		check(err)
		defer response.Body.Close()
		body := must(io.ReadAll(response.Body))
		if response.StatusCode >= http.StatusBadRequest {
			failf("%s: %s: %s", path, response.Status, body)
		}
		return body
	}
	first := get("api/table")
	timings := []timing{{"`serve`, until its first table", time.Since(server.began)}}
	var table struct {
		Version int64
		Rows    []struct{ Key string }
	}
	check(json.Unmarshal(first, &table))
	for _, request := range [][2]string{
		{"page: a look for changes", fmt.Sprint("api/table?since=", table.Version)},
		{"page: one result", "api/detail?key=" + url.QueryEscape(table.Rows[0].Key)},
	} {
		timings = append(timings, timing{request[0], p.median(func() { get(request[1]) })})
	}
	return timings
}
