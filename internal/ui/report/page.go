package report

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	// rowsPerChunk is how many results the page unpacks to show one.
	rowsPerChunk = 100
	// mostUnpackedRows is the largest page whose results stay readable to grep.
	mostUnpackedRows = 200
)

//go:embed assets
var assets embed.FS

func asset(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		data, _ := assets.ReadFile("assets/" + name)
		all.Write(data)
	}
	return all.String()
}

// shell is the page before and after its data, and its content security policy,
// which allows the page's own script and style and nothing else.
func shell(connect string) (before, after, policy string) {
	style := asset("page.css", "detail.css", "live.css")
	script := asset("text.js", "data.js", "table.js") + asset(liveScripts...) + asset("detail.js", "main.js")
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	policy = fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; connect-src %s; "+
		"img-src data:; base-uri 'none'; form-action 'none'",
		hash(script), hash(style), connect)
	before, after, _ = strings.Cut(asset("page.html"), "{{data}}")
	fill := strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{script}}", script,
		"{{header}}", asset("header.html"))
	return fill.Replace(before), fill.Replace(after), policy
}

// LivePage is the page without data, which it asks its server for, and its content security policy.
func LivePage() (page, policy string) {
	before, after, policy := shell("'self'")
	return before + after, policy
}

// WriteHTML writes the page with all its data. encoding/json escapes the
// characters that could end a script element.
func (r *Report) WriteHTML(ctx context.Context, w io.Writer) error {
	table, err := r.Table()
	if err != nil {
		return err
	}
	before, after, _ := shell("'none'")
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprintf(out, `%s<script type="application/json" id="data" data-rows-per-parcel="%d">`, before, rowsPerChunk)
	if err := json.NewEncoder(out).Encode(table); err != nil {
		return fmt.Errorf("write the page's table: %w", err)
	}
	fmt.Fprintln(out, "</script>")
	// Rendering a few chunks at a time keeps every core busy and memory bounded.
	chunks := slices.Collect(slices.Chunk(r.Rows, rowsPerChunk))
	for round := range slices.Chunk(chunks, 2*runtime.GOMAXPROCS(0)) {
		rendered := make([]bytes.Buffer, len(round))
		var group errgroup.Group
		for i, rows := range round {
			group.Go(func() error { return r.writeChunk(ctx, &rendered[i], rows) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i := range rendered {
			if _, err := rendered[i].WriteTo(out); err != nil {
				return fmt.Errorf("write the page: %w", err)
			}
		}
	}
	fmt.Fprint(out, after)
	if err := out.Flush(); err != nil {
		return fmt.Errorf("write the page: %w", err)
	}
	return nil
}

// writeChunk writes the details of some rows as one script element. The page's script calls it a parcel.
func (r *Report) writeChunk(ctx context.Context, out *bytes.Buffer, rows []Row) error {
	details, err := r.Details(ctx, rows)
	if err != nil {
		return err
	}
	if len(r.Rows) <= mostUnpackedRows {
		out.WriteString(`<script type="application/json" class="parcel">`)
		err = json.NewEncoder(out).Encode(details)
	} else {
		out.WriteString(`<script type="application/gzip" class="parcel">`)
		err = writePacked(out, details)
	}
	if err != nil {
		return fmt.Errorf("encode the results for the page: %w", err)
	}
	out.WriteString("</script>\n")
	return nil
}

// writePacked writes details as JSON, gzipped and in base64. Closing cannot fail, since out is in memory.
func writePacked(out *bytes.Buffer, details []Detail) error {
	encoded := base64.NewEncoder(base64.StdEncoding, out)
	defer encoded.Close()
	packed, _ := gzip.NewWriterLevel(encoded, 2) // it fails only on a bad level
	defer packed.Close()
	encoder := json.NewEncoder(packed)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(details); err != nil {
		return fmt.Errorf("compress: %w", err)
	}
	return nil
}
