package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// makeSaveDir comes before a call, whose result could not be had again.
func makeSaveDir(dir string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return tool.Usagef("--save: %w", err)
	}
	return nil
}

// printResult prints what a tool returned, and writes its files into saveDir unless that is "".
func (a *app) printResult(tool string, raw []byte, saveDir string) error {
	if a.JSON {
		return printRawResult(tool, raw, saveDir)
	}
	result := translate.ReadResult(raw)
	text, saveErr := showParts(tool, result.Parts, saveDir)
	if result.IsError {
		return fmt.Errorf("%s failed: %s", tool, cmp.Or(strings.TrimSpace(text), "it gave no detail"))
	}
	if err := printExactly(text); err != nil {
		return err
	}
	return saveErr
}

func printRawResult(tool string, raw []byte, saveDir string) error {
	err := kit.PrintJSON(raw)
	if saveDir != "" {
		if _, saveErr := showParts(tool, translate.ReadResult(raw).Parts, saveDir); saveErr != nil {
			return saveErr
		}
	}
	if err == nil && rawjson.Bool(raw, "isError") {
		return kit.ErrShown
	}
	return err
}

// printExactly adds nothing to text in a pipe or a file. On a terminal it ends the last line.
func printExactly(text string) error {
	if text != "" && terminal.Is(os.Stdout) {
		return kit.PrintText(text)
	}
	_, err := os.Stdout.WriteString(text)
	return err
}

// showParts returns the parts' text, each from the start of a line, with a note
// for each file. The error is that of the last file that could not be saved.
func showParts(tool string, parts []translate.Part, saveDir string) (_ string, saveErr error) {
	var texts []string
	for _, part := range parts {
		text := part.Text
		if part.Data != nil {
			var err error
			text, err = showFile(tool, part, saveDir)
			saveErr = cmp.Or(err, saveErr)
		}
		if text == "" {
			continue
		}
		if len(texts) > 0 && !strings.HasSuffix(texts[len(texts)-1], "\n") {
			texts = append(texts, "\n")
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ""), saveErr // a lone text, which may be large, is not copied
}

func showFile(tool string, part translate.Part, saveDir string) (note string, err error) {
	if saveDir == "" {
		return fmt.Sprintf("[%s; --save FOLDER writes it]\n", part.Label()), nil
	}
	path, err := save(saveDir, tool, part)
	if err != nil {
		return fmt.Sprintf("[%s; not saved]\n", part.Label()), err
	}
	return fmt.Sprintf("[%s; saved as %s]\n", part.Label(), path), nil
}

// save never replaces a file, and takes no part of its name from the server but the type.
func save(dir, tool string, part translate.Part) (string, error) {
	tool = strings.ReplaceAll(tool, "/", "__") // as typed, it may be server/tool
	for n := 1; ; n++ {
		path := filepath.Join(dir, fmt.Sprintf("%s-%d.%s", tool, n, extensionFor(part.MediaType)))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		_, writeErr := file.Write(part.Data)
		closeErr := file.Close()
		return path, cmp.Or(writeErr, closeErr)
	}
}

func extensionFor(mediaType string) string {
	const plain = "abcdefghijklmnopqrstuvwxyz0123456789"
	_, subtype, _ := strings.Cut(mediaType, "/")
	subtype = strings.TrimPrefix(subtype, "x-")
	if len(subtype) < 2 || len(subtype) > 4 || strings.Trim(subtype, plain) != "" {
		return "bin"
	}
	return subtype
}
