package terminal

import (
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/reeflective/readline"
	"github.com/rivo/uniseg"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A Completion is what Tab may put in the place of a word, with a note that tells it from the others.
type Completion struct{ Text, Note string }

// A Completer is given the text before the cursor. It returns the end of that text that its completions replace.
type Completer func(before string) (word string, completions []Completion)

// completeOnTab has Tab type what all completions share, or else list them.
// The editor's own completion counts bytes for characters, and so eats the text before a Korean word.
func completeOnTab(shell *readline.Shell, complete Completer) {
	const command = "complete-message"
	shell.Keymap.Register(map[string]func(){command: func() {
		line, cursor := shell.Line(), shell.Cursor()
		end := cursor.Pos()
		word, completions := complete(string((*line)[:end]))
		if len(completions) == 0 {
			return
		}
		shared := sharedStart(completions)
		typed := utf8.RuneCountInString(word)
		if len(completions) > 1 && utf8.RuneCountInString(shared) <= typed {
			_, _ = shell.Printf("%s", listCompletions(completions, Width(os.Stdout)))
			return
		}
		shell.History.Save()
		line.Cut(end-typed, end)
		cursor.Set(end - typed)
		cursor.InsertAt([]rune(shared)...)
	}})
	for _, keymap := range []string{"emacs", "vi-insert"} {
		_ = shell.Config.Bind(keymap, "\t", command, false)
	}
}

func sharedStart(completions []Completion) string {
	shared := completions[0].Text
	for _, completion := range completions {
		for !strings.HasPrefix(completion.Text, shared) {
			_, size := utf8.DecodeLastRuneInString(shared)
			shared = shared[:len(shared)-size]
		}
	}
	return shared
}

func listCompletions(completions []Completion, width int) string {
	const mostShown = 20
	shown := completions[:min(len(completions), mostShown)]
	widest := 0
	for _, completion := range shown {
		widest = max(widest, uniseg.StringWidth(safetext.Line(completion.Text)))
	}
	var rows []string
	for _, completion := range shown {
		row := safetext.Line(completion.Text)
		if room := width - widest - 3; completion.Note != "" && room > 0 {
			row += strings.Repeat(" ", widest+2-uniseg.StringWidth(row))
			row += Paint(os.Stdout, Dim, noteWithin(completion.Note, room))
		}
		rows = append(rows, row)
	}
	if more := len(completions) - len(shown); more > 0 {
		rows = append(rows, fmt.Sprintf("… and %d more", more))
	}
	return strings.Join(rows, "\r\n") + "\r"
}

func noteWithin(note string, columns int) string {
	note = safetext.Line(note)
	for limit := columns; uniseg.StringWidth(note) > columns; limit-- {
		note = safetext.Cut(note, limit)
	}
	return note
}

// Clear empties the screen, if stdout is a terminal that can do that.
func Clear() {
	if Is(os.Stdout) && os.Getenv("TERM") != "dumb" {
		_, _ = os.Stdout.WriteString("\x1b[H\x1b[2J")
	}
}
