package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func (a *app) status() *cobra.Command {
	var all bool
	var params control.StatusParams
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the daemon and its servers",
		Example: "  mcpbridge status --json\n  mcpbridge status --all",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if all {
				return a.showOverview(cmd.Context())
			}
			raw, err := a.Request(cmd.Context(), "status", &params)
			if err != nil {
				return err
			}
			_, err = a.printStatus(raw)
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "show every scope and process, with memory")
	a.ProfileFlag(cmd, &params.Profile)
	cmd.MarkFlagsMutuallyExclusive("all", "profile")
	return cmd
}

func (a *app) printStatus(raw json.RawMessage) (status control.Status, err error) {
	if err := rawjson.Unmarshal(raw, &status); err != nil {
		return status, err
	}
	if a.JSON {
		return status, kit.PrintJSON(raw)
	}
	if err := kit.PrintText(safetext.Block(statusHead(status) + "\n")); err != nil {
		return status, err
	}
	rows := [][]string{{"SERVER", "STATE", "TOOLS", "CONNECTION"}}
	var troubles strings.Builder
	for _, server := range status.Servers {
		connection := server.Transport + " " + server.Protocol
		if server.Sandboxed {
			connection = strings.TrimSpace(connection + " (sandboxed)")
		}
		rows = append(rows, []string{server.Name, string(server.State), strconv.Itoa(server.Tools), connection})
		troubles.WriteString(trouble(server))
	}
	if err := kit.PrintTable(rows); err != nil {
		return status, err
	}
	if err := printWork(status.Work); err != nil || troubles.Len() == 0 {
		return status, err
	}
	return status, kit.PrintText(safetext.Block(troubles.String()))
}

func statusHead(status control.Status) string {
	files := cmp.Or(strings.Join(status.Config, ", "), "none; `mcpbridge add` or `mcpbridge import` makes one")
	head := fmt.Sprintf("daemon  pid %d, version %s\nsocket  %s\nconfig  %s\n",
		status.PID, status.Version, cmp.Or(status.Socket, "none"), files)
	if status.Listen != "" {
		head += "listen  http://" + status.Listen + "\n"
	}
	return head
}

func trouble(server mcpclient.Status) string {
	var refused strings.Builder
	for _, text := range server.Refused {
		if !strings.Contains(server.Error, text) {
			fmt.Fprintf(&refused, "\n%s: %s\n", server.Name, text)
		}
	}
	return failureOf(server) + refused.String()
}

func failureOf(server mcpclient.Status) string {
	switch {
	case server.Installing != "":
		return fmt.Sprintf("\n%s: installing %s\n", server.Name, server.Installing)
	case server.Error == "":
		return ""
	case server.State == mcpclient.Ready || server.State == mcpclient.Idle:
		return fmt.Sprintf("\n%s, earlier: %s\n", server.Name, server.Error)
	}
	cause := append([]string{server.Error}, server.Stderr...)
	return fmt.Sprintf("\n%s: %s\n", server.Name, strings.Join(cause, "\n  │ "))
}

// showOverview starts no daemon.
func (a *app) showOverview(ctx context.Context) error {
	raw, err := a.askDaemon(ctx, "status", control.StatusParams{All: true})
	switch {
	case err != nil:
		return err
	case a.JSON && raw == nil:
		return kit.PrintJSON(rawjson.Marshal(control.Overview{}))
	case a.JSON:
		return kit.PrintJSON(raw)
	case raw == nil:
		kit.Hint("No daemon is running.")
		return nil
	}
	var overview control.Overview
	if err := rawjson.Unmarshal(raw, &overview); err != nil {
		return err
	}
	if err := kit.PrintTable(scopeRows(overview)); err != nil {
		return err
	}
	if err := kit.PrintText(""); err != nil {
		return err
	}
	if err := kit.PrintTable(processRows(overview), "PROCESS", "DIRECTORY"); err != nil {
		return err
	}
	return printWork(overview.Work)
}

func scopeRows(overview control.Overview) [][]string {
	rows := [][]string{{"DIRECTORY", "CONFIG", "SERVERS"}}
	for _, scope := range overview.Scopes {
		var servers []string
		for _, server := range scope.Servers {
			servers = append(servers, server.Name)
		}
		file := "none"
		if len(scope.Config) > 0 {
			file = scope.Config[len(scope.Config)-1] // the project's, if there is one
		}
		rows = append(rows, []string{cmp.Or(scope.Dir, "any"), file, strings.Join(servers, ", ")})
	}
	return rows
}

func processRows(overview control.Overview) [][]string {
	megabytes := func(bytes int64) string { return fmt.Sprintf("%.0f MB", float64(bytes)/1e6) }
	rows := [][]string{
		{"PROCESS", "PID", "MEMORY", "DIRECTORY"},
		{"(daemon)", strconv.Itoa(overview.PID), megabytes(overview.Memory), ""},
	}
	total := overview.Memory
	for _, process := range overview.Processes {
		name := process.Name
		if process.Private {
			name += " (of " + process.Owner + ")"
		}
		rows = append(rows, []string{name, strconv.Itoa(process.PID), megabytes(process.Memory), process.Dir})
		total += process.Memory
	}
	return append(rows, []string{"(all)", "", megabytes(total), ""})
}

func (a *app) restart() *cobra.Command {
	var profile string
	cmd := &cobra.Command{
		Use:               "restart [SERVER]",
		Short:             "Restart this shell's copy of one server or all",
		Example:           "  mcpbridge restart github",
		ValidArgsFunction: a.CompleteServer,
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.restartServers(cmd.Context(), profile, names)
		},
	}
	a.ProfileFlag(cmd, &profile)
	return cmd
}

func (a *app) restartServers(ctx context.Context, profile string, names []string) error {
	if len(names) == 0 && profile != "" {
		return tool.Usagef("with --profile, name the server to restart")
	}
	if len(names) == 0 {
		cfg, err := a.Load()
		if err != nil {
			return err
		}
		for _, server := range cfg.Servers {
			names = append(names, server.Name)
		}
	}
	raw, err := a.Request(ctx, "reload", &control.ReloadParams{Common: control.Common{Profile: profile}, Restart: names})
	if err != nil {
		return err
	}
	status, err := a.printStatus(raw)
	failed := func(s mcpclient.Status) bool { return slices.Contains(names, s.Name) && s.State != mcpclient.Ready }
	if err == nil && slices.ContainsFunc(status.Servers, failed) {
		return kit.ErrShown
	}
	return err
}
