package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/definition"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
)

func (a *app) tools() *cobra.Command {
	var params control.DescribeParams
	cmd := &cobra.Command{
		Use:               "tools [SERVER | TOOL]",
		Short:             "List the tools, or explain one",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.CompleteToolOrServer,
		Example: `  mcpbridge tools files
  mcpbridge tools files__read_text_file
  mcpbridge tools --json            # a Claude tools array, ready to send`,
		RunE: func(cmd *cobra.Command, args []string) error {
			oneServer := len(args) == 1 && params.Servers == nil && a.namesServer(args[0])
			if oneServer {
				params.Servers = args
				args = nil
			}
			if a.JSON && len(args) == 0 {
				result, err := a.Request(cmd.Context(), "tools/list", &params.ListParams)
				if err != nil {
					return err
				}
				return kit.PrintJSON(rawjson.Get(result, "tools"))
			}
			params.Name = strings.Join(args, "")
			result, err := a.Request(cmd.Context(), "tools/describe", &params)
			if err != nil {
				return err
			}
			switch tools := kit.DecodeTools(result); {
			case oneServer:
				isBuiltIn := func(tool control.ToolInfo) bool { return tool.Server != params.Servers[0] }
				return kit.PrintTools(slices.DeleteFunc(tools, isBuiltIn))
			case params.Name == "":
				return kit.PrintTools(tools)
			case a.JSON:
				return kit.PrintJSON(tools[0].Definition)
			default:
				defer kit.WarnOfInvisible(tools[0])
				return a.printTool(tools[0], params.Profile)
			}
		},
	}
	a.ServerFlag(cmd, &params.Common)
	a.ProfileFlag(cmd, &params.Profile)
	kit.RuleFlags(cmd, &params.Common)
	cmd.Flags().BoolVar(&params.Defer, "defer", false, "defer the definitions, and add bridge__search_tools")
	return cmd
}

// namesServer reports whether word is a server's name, and cannot be the full name of another's tool.
func (a *app) namesServer(word string) bool {
	cfg, err := a.Load()
	if err != nil {
		return false
	}
	isNamed := func(server router.Server) bool { return server.Name == word }
	isOwner := func(server router.Server) bool { return strings.HasPrefix(word, server.Name+"__") }
	return slices.ContainsFunc(cfg.Servers, isNamed) && !slices.ContainsFunc(cfg.Servers, isOwner)
}

// foundSummary shortens a description and the shape at its end apart, so that both are seen.
func foundSummary(description string) string {
	about, returns := definition.CutReturns(description)
	return strings.TrimSpace(control.Summary(rawjson.String(about)) + " " + control.Summary(rawjson.String(returns)))
}

func (a *app) search() *cobra.Command {
	var params control.SearchParams
	cmd := &cobra.Command{
		Use:     "search QUERY",
		Short:   "Find the best tools for a need",
		Args:    cobra.MinimumNArgs(1),
		Example: `  mcpbridge search "open a pull request" --limit 3`,
		RunE: func(cmd *cobra.Command, args []string) error {
			params.Query = strings.Join(args, " ")
			result, err := a.Request(cmd.Context(), "tools/search", &params)
			if err != nil {
				return err
			}
			if a.JSON {
				return kit.PrintJSON(rawjson.Get(result, "tools"))
			}
			rows := [][]string{{"TOOL", "DESCRIPTION"}}
			for tool := range rawjson.Items(rawjson.Get(result, "tools")) {
				rows = append(rows, []string{rawjson.Text(tool, "name"), foundSummary(rawjson.Text(tool, "description"))})
			}
			if len(rows) == 1 {
				kit.Hint("No tool matches. Try other words, or see `mcpbridge tools`.")
				return nil
			}
			return kit.PrintTable(rows)
		},
	}
	a.ServerFlag(cmd, &params.Common)
	a.ProfileFlag(cmd, &params.Profile)
	cmd.Flags().IntVar(&params.Limit, "limit", 0, "show at most `n` tools (default 5)")
	return cmd
}
