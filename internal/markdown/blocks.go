package markdown

import (
	"fmt"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	extast "github.com/yuin/goldmark/v2/extension/ast"
)

// narrowest is the width below which text is indented no further.
const narrowest = 12

// A place is what the layout of the next block must know of those before it.
type place struct {
	begun  bool
	spaced bool // a blank line stood before the source that is left
	inCode bool // the next block is code whose start has been printed
	marker byte // that of the list, if the last block was an item
	number int  // that item's
}

// layOut returns the rows of some of the [parts] of source, and moves on past them.
func (p *place) layOut(source []byte, parts []ast.Node, width int) []row {
	var rows []row
	for i, part := range parts {
		spaced := followsBlank(source, part) || i == 0 && p.spaced
		list, isItem := part.Parent().(*ast.List)
		var next []row
		if isItem {
			p.number++
			if list.Marker != p.marker {
				p.number = list.Start
				spaced = true
			}
			p.marker = list.Marker
			next = layout{source}.item(part, list, p.number, width)
		} else {
			p.marker = 0
			spaced = true
			next = layout{source}.block(part, width)
		}
		if p.inCode && len(next) > 0 {
			next = next[1:]
		} else if p.begun && spaced {
			rows = append(rows, row{})
		}
		rows = append(rows, next...)
		p.begun = true
		p.inCode = false
	}
	return rows
}

// A layout makes rows of the nodes of one source.
type layout struct{ source []byte }

func (l layout) block(node ast.Node, width int) []row {
	switch node := node.(type) {
	case *ast.Heading:
		look := bold
		if node.Level <= 2 {
			look |= underlined
		}
		return wrap(l.inline(nil, node, look), width)
	case *ast.ThematicBreak:
		return []row{rule(width)}
	case *ast.CodeBlock:
		return l.code(node)
	case *ast.Blockquote:
		bar := span{"│ ", dim}
		return l.indented(node, bar, bar, width)
	case *ast.List:
		var rows []row
		number := node.Start
		for item := range node.Children() {
			if rows != nil && followsBlank(l.source, item) {
				rows = append(rows, row{})
			}
			rows = append(rows, l.item(item, node, number, width)...)
			number++
		}
		return rows
	case *extast.Table:
		return l.table(node, width)
	}
	return wrap(l.inline(nil, node, plain), width)
}

func rule(width int) row { return row{spans: []span{{strings.Repeat("─", max(width, 1)), dim}}} }

func (l layout) item(node ast.Node, list *ast.List, number, width int) []row {
	mark := span{text: "• "}
	if list.IsOrdered() {
		mark.text = fmt.Sprintf("%d%c ", number, list.Marker)
	}
	return l.indented(node, mark, spaces(widthOf(mark)), width)
}

// indented lays out the blocks in node, with first before the first row and rest before the others.
func (l layout) indented(node ast.Node, first, rest span, width int) []row {
	inner := width - widthOf(first)
	if inner < narrowest {
		inner = width
	}
	var rows []row
	for child := range node.Children() {
		if rows != nil && followsBlank(l.source, child) {
			rows = append(rows, row{})
		}
		rows = append(rows, l.block(child, inner)...)
	}
	if rows == nil || rows[0].code {
		rows = slices.Insert(rows, 0, row{})
	}
	if inner == width {
		return rows
	}
	margin := first
	for i, r := range rows {
		if !r.code {
			rows[i].spans = slices.Insert(r.spans, 0, margin)
		}
		margin = rest
	}
	return rows
}

// code keeps each line as it is, with no margin and no break of ours, so that it can be copied.
func (l layout) code(node *ast.CodeBlock) []row {
	rows := []row{{spans: []span{{"```" + node.Info.Str(l.source), dim}}, code: true}}
	for _, line := range node.Value.Segments() {
		text := strings.TrimSuffix(line.Str(l.source), "\n")
		rows = append(rows, row{spans: []span{{text, coloured}}, code: true})
	}
	return append(rows, row{spans: []span{{"```", dim}}, code: true})
}
