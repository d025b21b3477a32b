package preview

import (
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// counterparts are the words by which servers tell the old text from the new, as in old_string and new_string.
var counterparts = [][2]string{
	{"old", "new"},
	{"search", "replace"},
	{"search", "replacement"},
	{"find", "replace"},
	{"find", "replacement"},
	{"before", "after"},
	{"original", "new"},
	{"original", "modified"},
	{"original", "updated"},
	{"original", "replacement"},
}

// findPair returns the places of an old text and of the new one that replaces it.
func findPair(members []rawjson.Member) (older, newer int, found bool) {
	places := make(map[string]int)
	for i, member := range members {
		places[strings.ToLower(member.Key)] = i
	}
	for older, member := range members {
		key := strings.ToLower(member.Key)
		for _, words := range counterparts {
			if !strings.Contains(key, words[0]) {
				continue
			}
			newer, found := places[strings.Replace(key, words[0], words[1], 1)]
			if found && isText(member.Value) && isText(members[newer].Value) {
				return older, newer, true
			}
		}
	}
	return 0, 0, false
}

// contextLines is how many unchanged lines stay in view on each side of a change.
const contextLines = 2

func (p *Preview) addDiff(label, oldText, newText string) {
	label += ":"
	if oldText == newText {
		label += " the same"
	} else {
		label += " a change"
	}
	if len(oldText) > 1 && len(newText) > 1 && strings.HasSuffix(oldText, "\n") && strings.HasSuffix(newText, "\n") {
		oldText = strings.TrimSuffix(oldText, "\n")
		newText = strings.TrimSuffix(newText, "\n")
		label += finalBreak
	}
	before, after := splitLines(oldText), splitLines(newText)
	var rows []row
	done := 0
	// The library bounds its search. Past that bound, it reports more as changed than need be.
	for i, change := range lcs.DiffLines(before, after) {
		rows = append(rows, p.display.keptRows(before[done:change.Start], i > 0, true)...)
		rows = append(rows, p.display.changeRows(before[change.Start:change.End], after[change.ReplStart:change.ReplEnd])...)
		done = change.End
	}
	rows = append(rows, p.display.keptRows(before[done:], true, false)...)
	p.addSection(label, rows)
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// keptRows lays out unchanged lines, which may follow one change and lead to another.
func (d Display) keptRows(lines []string, follow, lead bool) []row {
	var rows []row
	for _, line := range lines {
		rows = append(rows, d.lineRows(kept, line, nil)...)
	}
	for i := range rows {
		near := follow && i < contextLines || lead && i >= len(rows)-contextLines
		rows[i].unchanged = !near
	}
	return rows
}

// changeRows lays out lines and those that replace them.
func (d Display) changeRows(before, after []string) []row {
	var oldRows, newRows []row
	for i := range max(len(before), len(after)) {
		var oldWords, newWords []span
		if i < len(before) && i < len(after) {
			oldWords, newWords = changedWords(before[i], after[i])
		}
		if i < len(before) {
			oldRows = append(oldRows, d.lineRows(removed, before[i], oldWords)...)
		}
		if i < len(after) {
			newRows = append(newRows, d.lineRows(added, after[i], newWords)...)
		}
	}
	return slices.Concat(oldRows, newRows)
}

// changedWords returns where two lines differ, or nothing if they have little in common.
func changedWords(before, after string) (oldSpans, newSpans []span) {
	oldWords, oldStarts := splitWords(before)
	newWords, newStarts := splitWords(after)
	common := len(before)
	for _, change := range lcs.DiffLines(oldWords, newWords) {
		oldSpans = append(oldSpans, span{start: oldStarts[change.Start], end: oldStarts[change.End]})
		newSpans = append(newSpans, span{start: newStarts[change.ReplStart], end: newStarts[change.ReplEnd]})
		common -= oldStarts[change.End] - oldStarts[change.Start]
	}
	if common*3 < max(len(before), len(after)) {
		return nil, nil
	}
	return oldSpans, newSpans
}

// splitWords cuts a line into words and single other characters. starts has their offsets, and then the line's length.
func splitWords(line string) (words []string, starts []int) {
	inWord := false
	for at, r := range line {
		// Chinese and Japanese have no spaces, so each of their characters counts as a word.
		joins := unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) &&
			!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
		if !joins || !inWord {
			starts = append(starts, at)
		}
		inWord = joins
	}
	starts = append(starts, len(line))
	for i := range len(starts) - 1 {
		words = append(words, line[starts[i]:starts[i+1]])
	}
	return words, starts
}
