package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// A durationFlag is a config.Duration on the command line.
type durationFlag struct{ *config.Duration }

func (durationFlag) Type() string { return "duration" }

func (d durationFlag) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil { // as timeout(1) and curl have it
		text += "s"
	}
	return d.UnmarshalJSON([]byte(text))
}

func (d durationFlag) String() string {
	if *d.Duration == 0 {
		return ""
	}
	return time.Duration(*d.Duration).String()
}

func (a *app) call() *cobra.Command {
	var params control.CallParams
	var saveDir string
	cmd := &cobra.Command{
		Use: "call TOOL [key=value… | JSON | -]", Short: "Run one tool and print its whole output", Args: cobra.MinimumNArgs(1),
		Long: "Run one tool and print its whole output.\n\nkey=value is typed by the tool's schema, and repeating a key makes a list.\nkey:=JSON is taken as it is. key=@file reads a text file.",
		Example: `  mcpbridge call workspace__read path=README.md lines=5
  mcpbridge call files__write_file path=copy.md content=@notes.md
  echo '{"pattern": "TODO"}' | mcpbridge call workspace__search -`,
		ValidArgsFunction: a.completeCall,
		RunE: func(cmd *cobra.Command, args []string) error {
			params.Name, params.Events = args[0], terminal.Is(os.Stderr)
			if err := readArguments(&params, args[1:]); err != nil {
				return err
			}
			if saveDir != "" { // before the call, whose result could not be had again
				if err := os.MkdirAll(saveDir, 0o777); err != nil {
					return tool.Usagef("--save: %w", err)
				}
			}
			result, err := a.request(cmd.Context(), "tools/call", &params)
			if err != nil {
				return err
			}
			return a.printResult(params.Name, result, saveDir)
		},
	}
	ruleFlags(cmd, &params.Common)
	cmd.Flags().Var(durationFlag{&params.Timeout}, "timeout", "give up after this long, such as 30s")
	cmd.Flags().StringVar(&saveDir, "save", "", "write the result's images and files into `folder`")
	return cmd
}

func readArguments(params *control.CallParams, words []string) (err error) {
	switch {
	case len(words) == 1 && words[0] == "-":
		params.Arguments, err = readJSON("-")
	case len(words) == 1 && strings.HasPrefix(strings.TrimSpace(words[0]), "{"):
		params.Arguments, err = checkJSON("the arguments", []byte(words[0]))
	default:
		for _, word := range words {
			field, err := parseField(word, readText)
			if err != nil {
				return err
			}
			params.Fields = append(params.Fields, field)
		}
	}
	return err
}

func parseField(word string, read func(name string) ([]byte, error)) (field translate.Field, err error) {
	key, text, found := strings.Cut(word, "=")
	key, isJSON := strings.CutSuffix(key, ":")
	if !found || key == "" || !utf8.ValidString(word) {
		return field, tool.Usagef("%q is not key=value, key:=JSON or key=@file in UTF-8; quote a value that has spaces", word)
	}
	if name, isFile := strings.CutPrefix(text, "@"); isFile {
		data, err := read(name)
		if err != nil {
			return field, tool.Usagef(`%w; for text that starts with @, write %s:='"@…"'`, err, key)
		}
		text = string(data)
	}
	if field.Key = key; isJSON {
		field.JSON, err = checkJSON(key, []byte(text))
	} else {
		field.Text = text
	}
	return field, err
}

func (a *app) printResult(tool string, raw []byte, saveDir string) error {
	var failed error
	if a.json {
		if failed = printJSON(raw); failed == nil && rawjson.Bool(raw, "isError") {
			failed = errShown
		}
		if saveDir == "" {
			return failed
		}
	}
	result := translate.ReadResult(raw)
	var lines []string
	for _, part := range result.Parts {
		line := part.Text
		if part.Data != nil && saveDir == "" {
			line = fmt.Sprintf("[%s; --save FOLDER writes it]", part.Label())
		} else if part.Data != nil {
			path, err := save(saveDir, tool, part)
			line, failed = fmt.Sprintf("[%s; saved as %s]", part.Label(), path), cmp.Or(err, failed)
		}
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	switch text := strings.Join(lines, "\n"); {
	case a.json:
	case result.IsError:
		return fmt.Errorf("%s failed: %s", tool, cmp.Or(strings.TrimSpace(text), "it gave no detail"))
	case lines != nil:
		failed = cmp.Or(printText(text+"\n"), failed)
	}
	return failed
}

// save never replaces a file, and takes no part of its name from the server but the type.
func save(dir, tool string, part translate.Part) (string, error) {
	_, extension, _ := strings.Cut(strings.Replace(part.MediaType, "/x-", "/", 1), "/")
	if len(extension) < 2 || len(extension) > 4 || strings.Trim(extension, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
		extension = "bin"
	}
	for n := 1; ; n++ {
		path := filepath.Join(dir, fmt.Sprintf("%s-%d.%s", tool, n, extension))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "nothing", err
		}
		_, err = file.Write(part.Data)
		return path, cmp.Or(err, file.Close())
	}
}
