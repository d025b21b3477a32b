package test

import (
	"flag"
	"fmt"
	"html"
	"regexp"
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
	u.play(read, standin.Use("files__write_file", `{"path":"todo.md","content":"- milk\n- eggs\n- call the dentist"}`), standin.Say("Your notes are now one list, in todo.md."))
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
	screen = regexp.MustCompile("\x1b\\[\\?7l.*?\x1b\\[K").ReplaceAllString(screen, "") // spinners, once erased
	styles := strings.NewReplacer("\x1b[0m", "</tspan>", "\x1b[1m", `<tspan font-weight="bold">`, "\x1b[2m", `<tspan fill="#8b949e">`,
		"\x1b[32m", `<tspan fill="#3fb950">`, "\x1b[33m", `<tspan fill="#d29922">`)
	lines := strings.Split(strings.TrimSpace(screen), "\r\n")
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="820" height="%d" font-family="monospace" font-size="13" fill="#e6edf3">`+
		"\n"+`<rect width="100%%" height="100%%" rx="6" fill="#0d1117"/>`+"\n", 19*len(lines)+24)
	for i, text := range lines {
		svg += fmt.Sprintf(`<text x="16" y="%d" xml:space="preserve">%s</text>`+"\n", 26+19*i, styles.Replace(html.EscapeString(text)))
	}
	return svg + "</svg>\n"
}
