package cli

import (
	"encoding/base64"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

func (a *app) call() *cobra.Command {
	var params control.CallParams
	var saveDir string
	cmd := &cobra.Command{
		Use:   "call TOOL [key=value… | JSON | -]",
		Short: "Run one tool and print its whole output",
		Args:  needsTool,
		Long: `Run one tool and print its whole output.

TOOL is server__tool, server.tool, server/tool, or the tool's name alone if no
other server has it. With TOOL, --help explains that tool.

  key=value         typed by the tool's schema; repeating a key makes a list
  a.b=value         a member of the object a
  key:=JSON         taken as it is
  key=@file         a file's text
  key=@base64:file  any file, as base64`,
		Example: `  mcpbridge call workspace__read path=README.md lines=5
  mcpbridge call files__write_file path=copy.md content=@notes.md
  echo '{"pattern": "TODO"}' | mcpbridge call workspace__search -`,
		ValidArgsFunction: a.completeCall,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("help") {
				return a.explainCall(cmd, args, params.Common)
			}
			params.Name = args[0]
			params.Events = terminal.Is(os.Stderr)
			if err := readArguments(&params, args[1:]); err != nil {
				return err
			}
			if err := makeSaveDir(saveDir); err != nil {
				return err
			}
			result, err := a.Request(cmd.Context(), "tools/call", &params)
			if err != nil {
				return err
			}
			return a.printResult(params.Name, result, saveDir)
		},
	}
	a.ProfileFlag(cmd, &params.Profile)
	kit.CallFlags(cmd, &params.Common)
	cmd.Flags().Var(kit.DurationFlag{Duration: &params.Timeout}, "timeout", "give up after this long, such as 30s")
	cmd.Flags().StringVar(&saveDir, "save", "", "write the result's images and files into `folder`")
	cmd.Flags().BoolVar(&params.Trace, "trace", false, "print the call's MCP messages and the server's stderr")
	cmd.Flags().VarPF(helpFlag{}, "help", "h", "explain this command, or with TOOL that tool").NoOptDefVal = "true"
	return cmd
}

// A helpFlag always reads as false, so that cobra runs the command, which can then explain a tool or fail.
type helpFlag struct{}

func (helpFlag) Type() string     { return "bool" }
func (helpFlag) String() string   { return "false" }
func (helpFlag) Set(string) error { return nil }
func (helpFlag) IsBoolFlag() bool { return true }

func needsTool(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("help") {
		return nil
	}
	return cobra.MinimumNArgs(1)(cmd, args)
}

// explainCall answers --help.
func (a *app) explainCall(cmd *cobra.Command, args []string, common control.Common) error {
	if len(args) == 0 || args[0] == "" {
		return cmd.Help()
	}
	params := &control.DescribeParams{Name: args[0]}
	params.Common = common
	result, err := a.Request(cmd.Context(), "tools/describe", params)
	if err != nil {
		return err
	}
	info := kit.DecodeTools(result)[0]
	if a.JSON {
		return kit.PrintJSON(info.Definition)
	}
	return a.printTool(info, common.Profile)
}

func readArguments(params *control.CallParams, words []string) (err error) {
	switch {
	case len(words) == 1 && words[0] == "-":
		params.Arguments, err = kit.ReadJSON("-")
	case len(words) == 1 && strings.HasPrefix(strings.TrimSpace(words[0]), "{"):
		params.Arguments, err = kit.CheckJSON("the arguments", []byte(words[0]))
	default:
		for _, word := range words {
			field, err := parseField(word, kit.ReadFile)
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
		name, asBase64 := strings.CutPrefix(name, base64Mark)
		data, err := read(name)
		if err != nil {
			return field, tool.Usagef(`%w; for text that starts with @, write %s:='"@…"'`, err, key)
		}
		if asBase64 {
			return base64Field(key, name, data)
		}
		if data, err = safetext.Decode(data); err != nil {
			return field, tool.Usagef("%s is not UTF-8 text; to send it as base64, write %s",
				kit.InputName(name), kit.ShellWord(key+"=@"+base64Mark+name))
		}
		text = string(data)
	}
	field.Key = key
	if isJSON {
		field.JSON, err = kit.CheckJSON(key, []byte(text))
	} else {
		field.Text = text
	}
	return field, err
}

// base64Mark follows the @ of a file that is sent as base64.
const base64Mark = "base64:"

func base64Field(key, name string, data []byte) (translate.Field, error) {
	if base64.StdEncoding.EncodedLen(len(data)) > wire.MaxMessage {
		return translate.Field{}, tool.Usagef("%s is over the limit of %d bytes as base64", kit.InputName(name), wire.MaxMessage)
	}
	text := base64.StdEncoding.EncodeToString(data)
	if rawjson.Check([]byte(text)) == nil { // such as 1234, which must not become a number
		return translate.Field{Key: key, JSON: rawjson.String(text)}, nil
	}
	return translate.Field{Key: key, Text: text}, nil
}
