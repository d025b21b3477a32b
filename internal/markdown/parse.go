package markdown

import (
	"bytes"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// grammar is CommonMark with tables, less HTML and link definitions. Those stay
// text: a terminal cannot show the one, and the other would change rows that are already printed.
// There is no strikethrough, which would take the tildes out of ranges such as 1~2, 3~4.
var grammar = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300),
			util.Prioritized(parser.NewEmphasisParser(parser.WithParseDelimiterFunc(emphasisMarks)), 500),
		),
		parser.WithExtensions(extension.NewTableParser()),
	)
})

// emphasisMarks lets ** close between punctuation and a letter, as Korean needs before a particle.
func emphasisMarks(block text.Reader, least int, processor parser.DelimiterProcessor, pc parser.Context) ast.Node {
	line, _ := block.PeekLine()
	nextToWide := block.PrecedingCharacter() >= firstWide
	if after, found := bytes.CutPrefix(line, []byte("**")); found {
		next, _ := utf8.DecodeRune(after)
		if nextToWide || next >= firstWide && next != utf8.RuneError {
			return parser.ParseDelimiterSimple(block, least, processor, pc)
		}
	}
	return parser.ParseDelimiter(block, least, processor, pc)
}

// firstWide is where the East Asian scripts begin in Unicode.
const firstWide = 0x2e80

// parts returns the outermost blocks of source, with a list's items in place of the list.
func parts(source []byte) []ast.Node {
	var found []ast.Node
	for block := range grammar().Parse(source).Children() {
		if block.Kind() == ast.KindList {
			found = slices.AppendSeq(found, block.Children())
		} else {
			found = append(found, block)
		}
	}
	return found
}

// lineStart returns where the first line of a block starts.
func lineStart(source []byte, node ast.Node) int {
	at := node.Pos()
	if block, ok := node.(ast.BlockNode); ok && len(block.Source()) > 0 {
		at = block.Source()[0].Start
	}
	return bytes.LastIndexByte(source[:min(max(at, 0), len(source))], '\n') + 1
}

// followsBlank reports whether the line before a block is empty, but for the marks of a quote.
func followsBlank(source []byte, node ast.Node) bool {
	before := source[:lineStart(source, node)]
	before = bytes.TrimRight(bytes.TrimSuffix(before, []byte("\n")), " \t>")
	return bytes.HasSuffix(before, []byte("\n"))
}
