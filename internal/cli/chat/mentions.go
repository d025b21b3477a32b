package chat

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// A mention is @FILE, @"A FILE" or @A\ FILE at the start of a word, so an e-mail address is none.
const (
	mentionStart = `(?:^|[\s(])`
	bareName     = `(?:\\ |[^\s"])`
)

// attachMentioned attaches the files that a message names after a typed @.
func (o *runOptions) attachMentioned(text string) error {
	var attached []string
	mention := regexp.MustCompile(mentionStart + `([@` + terminal.PastedAt + `])(?:"([^"\n]+)"|(` + bareName + `+))`)
	for _, match := range mention.FindAllStringSubmatch(text, -1) {
		typed, name := match[1] == "@", terminal.Unmark(match[2])
		if name == "" {
			name = withoutEnding(strings.ReplaceAll(terminal.Unmark(match[3]), `\ `, " "))
		}
		path := localPath(name)
		info, err := os.Stat(path)
		switch {
		case !typed && err != nil:
		case !typed:
			kit.Hint("@%s was not typed, so it is sent as text. To attach the file, type the @ or use --attach.", name)
		case err != nil && match[2] == "" && !strings.ContainsAny(strings.TrimRight(name, "."), "./"): // as @ann
		case err != nil:
			kit.Hint("@%s names no file here, so it is sent as text.", name)
		case !info.Mode().IsRegular():
			kit.Hint("@%s is a folder or a device, so only its name is sent.", name)
		case !slices.Contains(attached, path):
			data, err := kit.ReadFile(path)
			if err == nil {
				err = o.attach(name, data)
			}
			if err != nil {
				return fmt.Errorf("%w. The message was not sent", err)
			}
			attached = append(attached, path)
			kit.Hint("Attached %s.", name)
		}
	}
	return nil
}

// withoutEnding returns the file that a word names, if punctuation or a particle follows that, as in "a.md를".
// Otherwise it returns the word.
func withoutEnding(word string) string {
	for name := word; name != ""; {
		last, size := utf8.DecodeLastRuneInString(name)
		next, _ := utf8.DecodeRuneInString(word[len(name):])
		inOneWord := unicode.IsLetter(next) && last > unicode.MaxASCII
		if _, err := os.Stat(localPath(name)); err == nil && !inOneWord {
			return name
		}
		isEnding := unicode.IsPunct(last) && last != '/' ||
			unicode.In(last, unicode.Hangul, unicode.Hiragana, unicode.Han)
		if !isEnding {
			break
		}
		name = name[:len(name)-size]
	}
	return word
}

// localPath follows ~/, and never returns the "-" that stands for stdin.
func localPath(name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return "./" + strings.TrimPrefix(name, "./")
}

// completeMention is a [terminal.Completer] for a text that ends in a mention. For another, word is empty.
func completeMention(before string) (word string, completions []terminal.Completion) {
	match := regexp.MustCompile(mentionStart + `(@(?:"([^"\n]*)|(` + bareName + `*)))$`).FindStringSubmatch(before)
	if match == nil {
		return "", nil
	}
	word = match[1]
	folder, start := filepath.Split(terminal.Unmark(match[2] + strings.ReplaceAll(match[3], `\ `, " ")))
	entries, _ := os.ReadDir(localPath(folder))
	for _, entry := range entries {
		name := entry.Name()
		// macOS may store Korean letter by letter, where a keyboard gives syllables.
		fits := strings.HasPrefix(norm.NFC.String(name), norm.NFC.String(start))
		hidden := start == "" && strings.HasPrefix(name, ".")
		typable := safetext.Block(name) == name && !strings.ContainsAny(name, "\"\t\n")
		if fits && !hidden && typable {
			completions = append(completions, terminal.Completion{Text: mentionOf(folder+name, strings.HasPrefix(word, `@"`))})
		}
	}
	return word, completions
}

// mentionOf ends a file's mention, and leaves a folder's open.
func mentionOf(name string, quoted bool) string {
	text, end := "@"+strings.ReplaceAll(name, " ", `\ `), " "
	if quoted {
		text, end = `@"`+name, `" `
	}
	if info, err := os.Stat(localPath(name)); err == nil && info.IsDir() {
		end = "/"
	}
	return text + end
}
