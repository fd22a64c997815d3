package report

import (
	"regexp"
	"strings"
	"sync"
	"testing"
)

var renderings = map[string]string{
	"| a |\n|--:|\n| 1 |":            `<td align="right">1</td>`,
	"<script>alert(1)</script>":      "<pre>&lt;script&gt;alert(1)&lt;/script&gt;</pre>",
	"a Vec<T> <img src=x onerror=y>": "a Vec&lt;T&gt; &lt;img src=x onerror=y&gt;",
	"[a](https://example.com/?q=\"x)": `<a target="_blank" rel="noopener noreferrer" ` +
		`href="https://example.com/?q=%22x">a</a>`,
	"see https://example.com":         `href="https://example.com">https://example.com</a>`,
	"[a](jav&#x61;script:alert(1))":   `<span class="address" title="javascript:alert(1)">a</span>`,
	"<javascript://%0aalert(1)>":      `<span class="address" title="javascript://%0aalert(1)">`,
	"[a](//example.com) [b](../\"x)":  `title="../&quot;x">b</span>`,
	"![a](https://example.com/a.png)": `<span class="address image" title="https://example.com/a.png">a</span>`,
	"```\"><b>\n<b>\n```":             `<code class="language-&quot;&gt;&lt;b&gt;">&lt;b&gt;`,
	"- [x] done ~~not~~":              `<del>not</del>`,
}

// The cases run at once, as the parcels of a page do.
func TestMarkdownIsRendered(t *testing.T) {
	var all sync.WaitGroup
	defer all.Wait()
	for source, want := range renderings {
		all.Go(func() {
			if got, err := renderMarkdown([]byte(source)); err != nil || !strings.Contains(got, want) {
				t.Errorf("%q gives %q (%v), which lacks %q", source, got, err, want)
			}
		})
	}
}

func TestMarkdownThatWouldSwellIsShownAsText(t *testing.T) {
	for _, source := range []string{
		strings.Repeat("|a", 1000) + "\n" + strings.Repeat("|-", 1000) + "\n" + strings.Repeat("a\n", 1000),
		"[a]: https://" + strings.Repeat("a", 10000) + "\n\n" + strings.Repeat("[a] ", 1000),
		strings.Repeat(">", 1000) + "a",
	} {
		file, err := showFile("report.md", content{data: []byte(source)})
		if err != nil || file.HTML != "" || file.Text != source {
			t.Errorf("%.20q gives %d bytes of HTML (%v)", source, len(file.HTML), err)
		}
	}
}

func FuzzMarkdownMakesOnlyHarmlessTags(f *testing.F) {
	harmless := regexp.MustCompile(`</?(p|h[1-6]|ul|ol|li|pre|code|em|strong|del|blockquote|hr|br|` +
		`table|thead|tbody|tr|th|td|span|a|input)` +
		`( (class|title|align|start|target|rel|checked|disabled)="[^"<>]*"| type="checkbox"| href="(?i:https?)://[^"<>]*")*>`)
	for source := range renderings {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		got, err := renderMarkdown([]byte(source))
		if err != nil || strings.ContainsAny(harmless.ReplaceAllString(got, ""), "<>") {
			t.Errorf("%q gives %q (%v)", source, got, err)
		}
	})
}
