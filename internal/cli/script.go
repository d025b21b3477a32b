package cli

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

func (a *app) script() *cobra.Command {
	var params control.ScriptParams
	var saveDir string
	cmd := &cobra.Command{
		Use:   "script FILE",
		Short: "Run JavaScript that calls tools, and print its result",
		Long: "Run the body of an async JavaScript function from FILE, or from stdin for -, " +
			"and print what it logs and returns.\n" +
			"await tools.NAME(arguments) makes a call, under the rules of `mcpbridge call`.",
		Example: `  mcpbridge script report.js
  echo 'return (await tools.workspace__list({})).length' | mcpbridge script -`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			code, err := readText(args[0])
			if err != nil {
				return err
			}
			if err := makeSaveDir(saveDir); err != nil {
				return err
			}
			params.Code = string(code)
			params.Events = terminal.Is(os.Stderr)
			result, err := a.request(cmd.Context(), "script", &params)
			if err != nil {
				return err
			}
			return a.printScriptResult(result, saveDir)
		},
	}
	a.serverFlag(cmd, &params.Common)
	a.profileFlag(cmd, &params.Profile)
	callFlags(cmd, &params.Common)
	cmd.Flags().Var(durationFlag{&params.Timeout}, "timeout", "end the whole script after this long, such as 30s")
	cmd.Flags().StringVar(&saveDir, "save", "", "write the result's images and files into `folder`")
	return cmd
}

// printScriptResult ends the last line, as console.log does. Of a failure, the output so far still goes to stdout.
func (a *app) printScriptResult(raw []byte, saveDir string) error {
	if a.json {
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
