package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/control"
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

// describe starts no server and gives up soon, since a person is waiting at a prompt.
func (a *app) describe(cmd *cobra.Command, name string) []control.ToolInfo {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	params := &control.DescribeParams{Name: name}
	params.Profile = profileOf(cmd)
	params.AtHand = true
	result, _ := a.request(ctx, "tools/describe", params)
	return decodeTools(result)
}

func (a *app) completeTool(
	cmd *cobra.Command, _ []string, start string,
) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, tool := range a.describe(cmd, "") {
		spellings := []string{tool.Name, tool.Server + "__" + tool.Original, tool.Server + "." + tool.Original,
			tool.Server + "/" + tool.Original}
		fits := func(name string) bool { return strings.HasPrefix(name, start) && isPrintable(name) }
		if at := slices.IndexFunc(spellings, fits); at >= 0 {
			names = append(names, cobra.CompletionWithDesc(spellings[at], tool.Summary))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeToolOrServer(
	cmd *cobra.Command, args []string, start string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	names, directive := a.completeTool(cmd, args, start)
	servers, _ := a.completeServer(cmd, args, start)
	for _, server := range servers {
		if strings.HasPrefix(server, start) {
			names = append(names, cobra.CompletionWithDesc(server, "All of this server's tools"))
		}
	}
	return names, directive
}
