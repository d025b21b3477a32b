package test

import (
	"flag"
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var update = flag.Bool("update", false, "redraw docs/run.svg")

// The README's picture is this run, in a terminal.
func TestPicture(t *testing.T) {
	t.Parallel()
	u := filesUser(t)
	testkit.Write(t, u.dir+"/monday.md", "milk\ncall the dentist")
	testkit.Write(t, u.dir+"/tuesday.md", "eggs\nmilk")
	read := standin.Use("files__read_text_file", `{"path":"monday.md"}`, "files__read_text_file", `{"path":"tuesday.md"}`)
	read.Blocks = append([]standin.Block{{Text: "I'll read both notes first."}}, read.Blocks...)
	write := standin.Use("files__write_file", `{"path":"todo.md","content":"- milk\n- eggs\n- call the dentist"}`)
	u.play(read, write, standin.Say("Your notes are now **one list**, in `todo.md`:\n\n"+
		"| Item | From |\n|---|---|\n| milk | both days |\n| eggs | Tuesday |\n| call the dentist | Monday |"))
	p := u.terminal("ask", "tidy my notes")
	p.answer("Approve ", "y\n")
	p.expect("3 turns", "")
	p.expect("\n", "")
	p.exits(0, "one list")
	testkit.Contains(t, testkit.Read(u.dir+"/todo.md"), "- eggs")
	if *update {
		testkit.Write(t, testkit.Root()+"/docs/run.svg", draw("$ mcpbridge ask \"tidy my notes\"\r\n"+p.stdout.String()))
	}
}

func draw(screen string) string {
	lines := replay(screen, 40)
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="820" height="%d" font-family="monospace" font-size="13" fill="#e6edf3">`+
		"\n"+`<rect width="100%%" height="100%%" rx="6" fill="#0d1117"/>`+"\n", 19*len(lines)+24)
	for i, text := range lines {
		svg += fmt.Sprintf(`<text x="16" y="%d" xml:space="preserve">%s</text>`+"\n", 26+19*i, styleCode.ReplaceAllStringFunc(html.EscapeString(text), tag))
	}
	return svg + "</svg>\n"
}

var svgStyles = map[string]string{
	"1": `font-weight="bold"`, "2": `fill="#8b949e"`, "3": `font-style="italic"`, "4": `text-decoration="underline"`,
	"31": `fill="#f85149"`, "32": `fill="#3fb950"`, "33": `fill="#d29922"`, "36": `fill="#39c5cf"`,
}

// tag turns a terminal's change of style into SVG.
func tag(sequence string) string {
	codes := strings.Trim(sequence, "\x1b[m")
	if codes == "0" {
		return "</tspan>"
	}
	attributes := ""
	for code := range strings.SplitSeq(codes, ";") {
		attributes += " " + svgStyles[code]
	}
	return "<tspan" + attributes + ">"
}
