package markdown

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// inline appends the text in node to spans.
func (l layout) inline(spans []span, node ast.Node, look style) []span {
	for child := range node.Children() {
		switch child := child.(type) {
		case *ast.Text:
			spans = append(spans, decoded(child.Value.Value(l.source), look))
			if child.SoftLineBreak() || child.HardLineBreak() {
				spans = append(spans, span{text: "\n"})
			}
		case *ast.CodeSpan:
			spans = append(spans, decoded(child.Value.Value(l.source), look|coloured))
		case *ast.Emphasis:
			spans = l.inline(spans, child, look|italic)
		case *ast.Strong:
			spans = l.inline(spans, child, look|bold)
		case *ast.Link:
			spans = l.link(spans, child, child.Destination.Value(l.source), look)
		case *ast.Image:
			spans = l.link(spans, child, child.Destination.Value(l.source), look)
		case *ast.AutoLink:
			spans = append(spans, decoded(child.Label.Value(l.source), look|underlined))
		default:
			spans = l.inline(spans, child, look)
		}
	}
	return spans
}

// link shows the target after the words, so that they cannot pass for another.
func (l layout) link(spans []span, node ast.Node, target string, look style) []span {
	words := l.inline(nil, node, look|underlined)
	spans = append(spans, words...)
	if target == "" || len(words) == 1 && words[0].text == target {
		return spans
	}
	return append(spans, decoded(" ("+target+")", dim))
}

var blanks = strings.NewReplacer("\n", " ", "\t", " ")

// decoded makes a span of text from the parser, in which an entity may have become a control character.
func decoded(text string, look style) span {
	return span{safetext.Block(blanks.Replace(text)), look}
}
