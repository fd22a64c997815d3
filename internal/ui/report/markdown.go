package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	"github.com/yuin/goldmark/v2/renderer/html"
)

var markdown = sync.OnceValues(func() (parser.Parser, html.Renderer) {
	return parser.New(parser.WithExtensions(extension.NewGFMParser())), html.New(html.WithExtensions(
		// The page's policy forbids style attributes.
		extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.NewStrikethroughHTMLRenderer(), extension.NewTaskListItemHTMLRenderer(), untrusted{},
	))
})

// Short rows are padded to a table's width, and a reference repeats its address,
// so a small file can stand for gigabytes. Deep nesting stalls a browser.
const (
	mostTableCells   = 500_000
	mostAddressBytes = 2 * mostBytes
	mostNesting      = 200
)

// renderMarkdown turns an agent's Markdown into HTML that runs nothing and loads
// nothing. It returns "" for a text that would swell past the bounds.
func renderMarkdown(source []byte) (string, error) {
	if tableCells(source) > mostTableCells {
		return "", nil
	}
	parse, render := markdown()
	document := parse.Parse(source)
	if !fits(source, document) {
		return "", nil
	}
	var out strings.Builder
	if err := render.Render(&out, source, document); err != nil {
		return "", fmt.Errorf("render Markdown: %w", err)
	}
	return out.String(), nil
}

// tableCells is at least the number of cells in source's tables, each of which ends at a blank line.
func tableCells(source []byte) (cells int) {
	width := 0
	for line := range bytes.Lines(source) {
		if len(bytes.Trim(line, " \t\r\n")) == 0 {
			width = 0
		}
		width = max(width, bytes.Count(line, []byte("|")))
		cells += width + 1
	}
	return cells
}

func fits(source []byte, document ast.Node) bool {
	total, depth := 0, 0
	within := func() bool { return total <= mostAddressBytes && depth <= mostNesting }
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			depth++
		} else {
			depth--
		}
		if link, ok := node.(*ast.Link); ok && entering {
			total += len(link.Destination.Value(source))
		} else if image, ok := node.(*ast.Image); ok && entering {
			total += len(image.Destination.Value(source))
		}
		if !within() {
			return ast.WalkStop, nil
		}
		return ast.WalkContinue, nil
	})
	return within()
}

// untrusted replaces the renderers of all nodes that could carry markup or an address.
type untrusted struct{}

func (untrusted) RendererOptions(*html.Config) []html.Option {
	render := html.NodeRendererFunc(renderUntrusted)
	return []html.Option{html.WithNodeRenderers(map[ast.NodeKind]html.NodeRenderer{
		ast.KindHTMLBlock: render, ast.KindRawHTML: render,
		ast.KindImage: render, ast.KindLink: render, ast.KindAutoLink: render,
	})}
}

// renderUntrusted leaves errors to the renderer, whose writer keeps the first.
func renderUntrusted(
	w io.Writer, source []byte, node ast.Node, entering bool, context renderer.Context,
) (ast.WalkStatus, error) {
	escaped := html.ContextTextWriter(context)
	markup := func(text string) { _, _ = io.WriteString(w, text) }
	// enclose makes a link only of what leads to the web. Any other address is just a tooltip.
	enclose := func(address, class string) {
		linked := class == "" && leadsToWeb(address)
		switch {
		case entering && linked:
			markup(`<a target="_blank" rel="noopener noreferrer" href="`)
			_, _ = html.ContextLinkURLWriter(context).WriteString(address)
			markup(`">`)
		case entering:
			markup(`<span class="address` + class + `" title="`)
			_, _ = escaped.WriteString(address)
			markup(`">`)
		case linked:
			markup("</a>")
		default:
			markup("</span>")
		}
	}
	switch n := node.(type) {
	case *ast.Link:
		enclose(n.Destination.Value(source), "")
	case *ast.Image:
		enclose(n.Destination.Value(source), " image")
	case *ast.AutoLink:
		enclose(n.Destination.Value(source), "")
		if entering {
			_, _ = n.Label.WriteTo(escaped, source)
		}
	case *ast.RawHTML:
		if entering {
			_, _ = n.Value.WriteTo(escaped, source)
		}
	case *ast.HTMLBlock:
		if entering {
			markup("<pre>")
			_, _ = n.Value.WriteTo(escaped, source)
			markup("</pre>\n")
		}
	}
	return ast.WalkContinue, nil
}

func leadsToWeb(address string) bool {
	scheme, _, found := strings.Cut(address, "://")
	return found && (strings.EqualFold(scheme, "https") || strings.EqualFold(scheme, "http"))
}
