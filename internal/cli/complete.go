package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

func (a *app) completeServer(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if cfg, err := a.load(); err == nil {
		for _, server := range cfg.Servers {
			names = append(names, safetext.Line(server.Name))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// describe gives up soon, since a person is waiting at a prompt.
func (a *app) describe(cmd *cobra.Command, name string) []control.ToolInfo {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	params := &control.DescribeParams{Name: name}
	params.Profile = profileOf(cmd)
	result, _ := a.request(ctx, "tools/describe", params)
	return decodeTools(result)
}

func (a *app) completeTool(cmd *cobra.Command, _ []string, start string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, tool := range a.describe(cmd, "") {
		if strings.HasPrefix(tool.Name, start) {
			names = append(names, cobra.CompletionWithDesc(tool.Name, tool.Summary))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeCall(cmd *cobra.Command, args []string, start string) (keys []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		return a.completeTool(cmd, args, start)
	}
	if strings.Contains(start, "=") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	for _, tool := range a.describe(cmd, args[0]) {
		for key, schema := range rawjson.Members(rawjson.Get(tool.Definition, "input_schema", "properties")) {
			given := slices.ContainsFunc(args[1:], func(arg string) bool { return strings.HasPrefix(arg, key+"=") })
			if strings.HasPrefix(key, start) && !given {
				keys = append(keys, cobra.CompletionWithDesc(key+"=", control.Summary(rawjson.Get(schema, "description"))))
			}
		}
	}
	return keys, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
