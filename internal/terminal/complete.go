package terminal

import (
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/reeflective/readline"

	"github.com/mcpbridge/mcpbridge/internal/columns"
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
			width, height := screenSize(os.Stdout)
			shell.Hint.SetTemporary(listCompletions(completions, width, height))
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

// listCompletions leaves some rows of the screen to the message.
func listCompletions(completions []Completion, width, height int) string {
	const spareRows = 8
	shown := completions[:min(len(completions), max(height-spareRows, 2))]
	widest := 0
	for _, completion := range shown {
		widest = max(widest, columns.Width(safetext.Line(completion.Text)))
	}
	var rows []string
	for _, completion := range shown {
		row := columns.Cut(safetext.Line(completion.Text), width-1)
		if room := width - widest - 3; completion.Note != "" && room > 0 {
			note := columns.Cut(safetext.Line(completion.Note), room)
			row = columns.Pad(row, widest+2) + Paint(os.Stdout, Dim, note)
		}
		rows = append(rows, row)
	}
	if more := len(completions) - len(shown); more > 0 {
		rows = append(rows, fmt.Sprintf("… and %d more", more))
	}
	return strings.Join(rows, "\r\n")
}
