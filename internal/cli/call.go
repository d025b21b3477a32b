package cli

import (
	"os"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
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
			if err := makeSaveDir(saveDir); err != nil {
				return err
			}
			result, err := a.request(cmd.Context(), "tools/call", &params)
			if err != nil {
				return err
			}
			return a.printResult(params.Name, result, saveDir)
		},
	}
	a.profileFlag(cmd, &params.Profile)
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
