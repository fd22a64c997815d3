package report

import (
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
	return parser.New(parser.WithExtensions(extension.GFMParser)), html.New(html.WithExtensions(
		// The page's policy forbids style attributes.
		extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.NewStrikethroughHTMLRenderer(), extension.NewTaskListItemHTMLRenderer(), untrusted{},
	))
})

// renderMarkdown turns an agent's Markdown into HTML that runs nothing and loads nothing.
func renderMarkdown(source []byte) (string, error) {
	parse, render := markdown()
	var out strings.Builder
	err := render.Render(&out, source, parse.Parse(source))
	return out.String(), err
}

// untrusted replaces the renderers of all nodes that could carry markup or an address.
type untrusted struct{}

func (untrusted) RendererOptions(*html.Config) []html.Option {
	render := html.NodeRendererFunc(renderUntrusted)
	return []html.Option{html.WithNodeRenderers(map[ast.NodeKind]html.NodeRenderer{
		ast.KindHTMLBlock: render, ast.KindRawHTML: render, ast.KindImage: render, ast.KindLink: render, ast.KindAutoLink: render,
	})}
}

// renderUntrusted leaves errors to the renderer, whose writer keeps the first.
func renderUntrusted(w io.Writer, source []byte, node ast.Node, entering bool, context renderer.Context) (ast.WalkStatus, error) {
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
		if enclose(n.Destination.Value(source), ""); entering {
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
