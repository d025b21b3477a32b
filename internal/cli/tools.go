package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/definition"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
)

func (a *app) serverFlag(cmd *cobra.Command, common *control.Common) {
	cmd.Flags().StringArrayVar(&common.Servers, "server", nil, "use only this `server`; may be repeated")
	_ = cmd.RegisterFlagCompletionFunc("server", a.completeServer)
}

func ruleFlags(cmd *cobra.Command, common *control.Common) {
	cmd.Flags().Var(rulesFlag{&common.Allow}, "allow", "let calls that meet this `rule` run without approval")
	cmd.Flags().Var(rulesFlag{&common.Deny}, "deny", "refuse calls that meet this `rule`")
}

// A rulesFlag may be repeated, and takes several rules with commas between them.
type rulesFlag struct{ rules *[]string }

func (f rulesFlag) String() string { return strings.Join(*f.rules, ",") }
func (rulesFlag) Type() string     { return "stringSlice" } // so that completion offers it again

func (f rulesFlag) Set(list string) error {
	*f.rules = append(*f.rules, policy.SplitList(list)...)
	return nil
}

func (a *app) tools() *cobra.Command {
	var params control.DescribeParams
	cmd := &cobra.Command{
		Use:               "tools [SERVER | TOOL]",
		Short:             "List the tools, or explain one",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeToolOrServer,
		Example: `  mcpbridge tools files
  mcpbridge tools files__read_text_file
  mcpbridge tools --json            # a Claude tools array, ready to send`,
		RunE: func(cmd *cobra.Command, args []string) error {
			oneServer := len(args) == 1 && params.Servers == nil && a.namesServer(args[0])
			if oneServer {
				params.Servers = args
				args = nil
			}
			if a.json && len(args) == 0 {
				result, err := a.request(cmd.Context(), "tools/list", &params.ListParams)
				if err != nil {
					return err
				}
				return printJSON(rawjson.Get(result, "tools"))
			}
			params.Name = strings.Join(args, "")
			result, err := a.request(cmd.Context(), "tools/describe", &params)
			if err != nil {
				return err
			}
			switch tools := decodeTools(result); {
			case oneServer:
				isBuiltIn := func(tool control.ToolInfo) bool { return tool.Server != params.Servers[0] }
				return printTools(slices.DeleteFunc(tools, isBuiltIn))
			case params.Name == "":
				return printTools(tools)
			case a.json:
				return printJSON(tools[0].Definition)
			default:
				defer warnOfInvisible(tools[0])
				return a.printTool(tools[0], params.Profile)
			}
		},
	}
	a.serverFlag(cmd, &params.Common)
	a.profileFlag(cmd, &params.Profile)
	ruleFlags(cmd, &params.Common)
	cmd.Flags().BoolVar(&params.Defer, "defer", false, "defer the definitions, and add bridge__search_tools")
	return cmd
}

// namesServer reports whether word is a server's name, and cannot be the full name of another's tool.
func (a *app) namesServer(word string) bool {
	cfg, err := a.load()
	if err != nil {
		return false
	}
	isNamed := func(server router.Server) bool { return server.Name == word }
	isOwner := func(server router.Server) bool { return strings.HasPrefix(word, server.Name+"__") }
	return slices.ContainsFunc(cfg.Servers, isNamed) && !slices.ContainsFunc(cfg.Servers, isOwner)
}

func decodeTools(result []byte) (tools []control.ToolInfo) {
	_ = rawjson.Unmarshal(rawjson.Get(result, "tools"), &tools) // the daemon wrote it from this type
	return tools
}

func access(tool control.ToolInfo) string {
	text := "may write"
	if tool.Asks {
		text = "asks first"
	} else if tool.ReadOnly {
		text = "read-only"
	}
	if tool.Deferred {
		text += ", deferred"
	}
	return text
}

func warnOfInvisible(tools ...control.ToolInfo) {
	for _, tool := range tools {
		if tool.Invisible != "" {
			hint("%s has invisible characters, which Claude does not get. They spell %.200q.", tool.Name, tool.Invisible)
		}
	}
}

func printTools(tools []control.ToolInfo) error {
	defer warnOfInvisible(tools...)
	rows := [][]string{{"TOOL", "ACCESS", "DESCRIPTION"}}
	for _, tool := range tools {
		rows = append(rows, []string{tool.Name, access(tool), tool.Summary})
	}
	return printTable(rows)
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
			result, err := a.request(cmd.Context(), "tools/search", &params)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(rawjson.Get(result, "tools"))
			}
			rows := [][]string{{"TOOL", "DESCRIPTION"}}
			for tool := range rawjson.Items(rawjson.Get(result, "tools")) {
				rows = append(rows, []string{rawjson.Text(tool, "name"), foundSummary(rawjson.Text(tool, "description"))})
			}
			if len(rows) == 1 {
				hint("No tool matches. Try other words, or see `mcpbridge tools`.")
				return nil
			}
			return printTable(rows)
		},
	}
	a.serverFlag(cmd, &params.Common)
	a.profileFlag(cmd, &params.Profile)
	cmd.Flags().IntVar(&params.Limit, "limit", 0, "show at most `n` tools (default 5)")
	return cmd
}
