package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

func (a *app) script() *cobra.Command {
	var params control.ScriptParams
	var saveDir string
	cmd := &cobra.Command{
		Use:   "script FILE [key=value…]",
		Short: "Run JavaScript that calls tools, and print its result",
		Long: "Run the body of an async JavaScript function from FILE, or from stdin for -, " +
			"and print what it logs and returns.\n" +
			"await tools.NAME(arguments) makes a call, under the rules of `mcpbridge call`.\n" +
			"The script has key=value and key=@file as the string args.key, and key:=JSON as that value.",
		Example: `  mcpbridge script report.js day=2027-01-04 limit:=5
  echo 'return (await tools.workspace__list({})).length' | mcpbridge script -`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			code, err := kit.ReadText(args[0])
			if err != nil {
				return err
			}
			if params.Args, err = scriptArgs(args[1:], args[0] == "-"); err != nil {
				return err
			}
			if err := makeSaveDir(saveDir); err != nil {
				return err
			}
			params.Code = string(code)
			params.Events = terminal.Is(os.Stderr)
			result, err := a.Request(cmd.Context(), "script", &params)
			if err != nil {
				return err
			}
			return a.printScriptResult(result, saveDir)
		},
	}
	a.ServerFlag(cmd, &params.Common)
	a.ProfileFlag(cmd, &params.Profile)
	kit.CallFlags(cmd, &params.Common)
	cmd.Flags().Var(kit.DurationFlag{Duration: &params.Timeout}, "timeout", "end the whole script after this long, such as 30s")
	cmd.Flags().StringVar(&saveDir, "save", "", "write the result's images and files into `folder`")
	return cmd
}

// scriptArgs reads words as call does. With no schema to type it by, text stays text.
func scriptArgs(words []string, stdinTaken bool) (json.RawMessage, error) {
	read := func(name string) ([]byte, error) {
		if name == "-" && stdinTaken {
			return nil, errors.New("stdin can be read only once, so name a file")
		}
		stdinTaken = stdinTaken || name == "-"
		return kit.ReadFile(name)
	}
	var args json.RawMessage
	for _, word := range words {
		field, err := parseField(word, read)
		if err != nil {
			return nil, err
		}
		if rawjson.Get(args, field.Key) != nil {
			return nil, tool.Usagef(`%q is given twice; for a list, write key:='["a","b"]'`, field.Key)
		}
		if field.JSON == nil {
			field.JSON = rawjson.String(field.Text)
		}
		args = rawjson.With(args, field.Key, field.JSON)
	}
	return args, nil
}

// printScriptResult ends the last line, as console.log does. Of a failure, the output so far still goes to stdout.
func (a *app) printScriptResult(raw []byte, saveDir string) error {
	if a.JSON {
		return printRawResult("script", raw, saveDir)
	}
	result := translate.ReadResult(raw)
	parts := result.Parts
	var failure error
	if result.IsError && len(parts) > 0 {
		failure = errors.New(strings.TrimSuffix(parts[0].Text, builtin.OutputFollows))
		parts = parts[1:]
	}
	text, saveErr := showParts("script", parts, saveDir)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return cmp.Or(printExactly(text), failure, saveErr)
}
