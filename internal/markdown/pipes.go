package markdown

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
)

// rowPieces finds, in a table's row, each escaped character, span of code and pipe.
var rowPieces = regexp.MustCompile("\\\\.|``.+?``|`[^`]+`|\\|")

// wholeCells is [layout.cells] for a record with more pipes than its table has room for, of which
// the parser would drop the end. Those in code, and then those of the last column, are taken as text.
func (l layout) wholeCells(record ast.Node) []cell {
	cells := l.cells(record, plain)
	first, _, _ := bytes.Cut(l.source[record.Pos():], []byte("\n"))
	line := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(string(first)), "|"), "|")
	if strings.Count(line, "|")-strings.Count(line, `\|`) < len(cells) {
		return cells
	}
	borders := 0
	line = rowPieces.ReplaceAllStringFunc(line, func(piece string) string {
		if piece == "|" && borders < len(cells)-1 {
			borders++
			return piece
		}
		return pipesAsText.Replace(piece)
	})
	// The record is read again, as the heading of a table of its own.
	source := []byte("|" + line + strings.Repeat(" |", len(cells)-borders) + "\n" + strings.Repeat("|-", len(cells)))
	again := layout{source}.cells(parts(source)[0].FirstChild(), plain)
	for i, whole := range again[:min(len(again), len(cells))] {
		cells[i].text = whole.text
	}
	return cells
}

var pipesAsText = strings.NewReplacer(`\|`, `\|`, "|", `\|`)
