package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func (a *app) status() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the daemon and its servers", Example: "  mcpbridge status --json", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := a.printStatus(a.request(cmd.Context(), "status", new(control.Common)))
			return err
		},
	}
}

func (a *app) printStatus(raw json.RawMessage, err error) (status control.Status, _ error) {
	if err = cmp.Or(err, rawjson.Unmarshal(raw, &status)); err != nil || a.json {
		if err == nil {
			err = printJSON(raw)
		}
		return status, err
	}
	head := fmt.Sprintf("daemon  pid %d, version %s\nsocket  %s\nconfig  %s\n", status.PID, status.Version,
		cmp.Or(status.Socket, "none"), cmp.Or(strings.Join(status.Config, ", "), "none; `mcpbridge add` or `mcpbridge import` makes one"))
	if status.Listen != "" {
		head += "listen  http://" + status.Listen + "\n"
	}
	rows := [][]string{{"SERVER", "STATE", "TOOLS", "CONNECTION"}}
	var troubles strings.Builder
	for _, server := range status.Servers {
		rows = append(rows, []string{server.Name, string(server.State), strconv.Itoa(server.Tools), server.Transport + " " + server.Protocol})
		if server.Error != "" && server.State == mcpclient.Ready {
			fmt.Fprintf(&troubles, "\n%s, earlier: %s\n", server.Name, server.Error)
		} else if server.Error != "" {
			fmt.Fprintf(&troubles, "\n%s: %s\n", server.Name, strings.Join(append([]string{server.Error}, server.Stderr...), "\n  │ "))
		}
	}
	if err = cmp.Or(printText(safetext.Block(head+"\n")), printTable(rows)); err == nil && troubles.Len() > 0 {
		err = printText(safetext.Block(troubles.String()))
	}
	return status, err
}

func (a *app) restart() *cobra.Command {
	return &cobra.Command{
		Use: "restart [SERVER]", Short: "Restart one server or all, with this shell's variables", ValidArgsFunction: a.completeServer,
		Example: "  GITHUB_TOKEN=… mcpbridge restart github",
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				cfg, err := a.load()
				if err != nil {
					return err
				}
				for _, server := range cfg.Servers {
					names = append(names, server.Name)
				}
			}
			status, err := a.printStatus(a.request(cmd.Context(), "reload", &control.ReloadParams{Restart: names}))
			if err == nil && slices.ContainsFunc(status.Servers, func(s mcpclient.Status) bool { return slices.Contains(names, s.Name) && s.State != mcpclient.Ready }) {
				return errShown
			}
			return err
		},
	}
}

func (a *app) stop() *cobra.Command {
	return &cobra.Command{
		Use: "stop", Short: "Stop the daemon and its servers", Example: "  mcpbridge stop", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			paths, err := socket.Locate(a.source(), a.state)
			if err != nil {
				return err
			}
			running := slices.DeleteFunc(paths.All(), func(path string) bool { return !socket.Held(path) })
			if len(running) == 0 {
				hint("No daemon is running.")
				proc.Sweep(a.state.Path("groups")) // one may have been killed
			}
			for _, path := range running {
				err = cmp.Or(err, stopDaemon(cmd.Context(), path))
			}
			return err
		},
	}
}

// stopDaemon returns once the lock is free, which the daemon gives up last.
func stopDaemon(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, 45*time.Second)
	defer cancel()
	for asked := false; socket.Held(path); time.Sleep(5 * time.Millisecond) {
		if ctx.Err() != nil {
			return errors.New("the daemon has not stopped; `mcpbridge logs` has its pid")
		}
		if asked {
			continue
		}
		if conn, err := socket.Dial(path); err == nil {
			client := control.Connect(conn, control.Callbacks{})
			_, _ = client.Call(ctx, "shutdown", struct{}{}) // it may be gone before it answers
			client.Close()
			asked = true
		} else if errors.Is(err, socket.ErrStranger) {
			return err
		}
	}
	return nil
}
