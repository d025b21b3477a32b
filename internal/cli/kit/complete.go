package kit

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// CompleteServer offers the config's servers.
func (a *App) CompleteServer(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if cfg, err := a.Load(); err == nil {
		for _, server := range cfg.Servers {
			names = append(names, safetext.Line(server.Name))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// Describe starts no server and gives up soon, since a person is waiting at a prompt.
func (a *App) Describe(cmd *cobra.Command, name string) []control.ToolInfo {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	params := &control.DescribeParams{Name: name}
	params.Profile = profileOf(cmd)
	params.AtHand = true
	result, _ := a.Request(ctx, "tools/describe", params)
	return DecodeTools(result)
}

// CompleteTool offers the tools that are known without starting a server.
func (a *App) CompleteTool(
	cmd *cobra.Command, _ []string, start string,
) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, tool := range a.Describe(cmd, "") {
		spellings := []string{tool.Name, tool.Server + "__" + tool.Original, tool.Server + "." + tool.Original,
			tool.Server + "/" + tool.Original}
		fits := func(name string) bool { return strings.HasPrefix(name, start) && IsPrintable(name) }
		if at := slices.IndexFunc(spellings, fits); at >= 0 {
			names = append(names, cobra.CompletionWithDesc(spellings[at], tool.Summary))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// CompleteToolOrServer offers both.
func (a *App) CompleteToolOrServer(
	cmd *cobra.Command, args []string, start string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	names, directive := a.CompleteTool(cmd, args, start)
	servers, _ := a.CompleteServer(cmd, args, start)
	for _, server := range servers {
		if strings.HasPrefix(server, start) {
			names = append(names, cobra.CompletionWithDesc(server, "All of this server's tools"))
		}
	}
	return names, directive
}

// OfferFiles leaves the completion to the shell.
func OfferFiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}
