package cli

import (
	"bytes"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/daemon"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

const followEvery = 200 * time.Millisecond

func (a *app) logs() *cobra.Command {
	var limit int
	var follow bool
	cmd := &cobra.Command{
		Use: "logs [SERVER]", Short: "Show the daemon's log, with what servers print", Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeServer,
		Example: "  mcpbridge logs files --follow",
		RunE: func(_ *cobra.Command, args []string) error {
			paths, err := socket.Locate(a.source(), a.state)
			if err != nil {
				return err
			}
			cfg, err := a.load()
			path := daemon.LogPath(a.state, paths.For(socket.Held(paths.Own) || err == nil && cfg.DirBound))
			if crash, err := os.Stat(path + ".crash"); err == nil && crash.Size() > 0 {
				hint("A daemon crashed on %s; the report is in %s.crash", crash.ModTime().Format(time.DateTime), path)
			}
			for seen := 0; ; time.Sleep(followEvery) {
				if info, err := os.Stat(path); err != nil && !follow {
					hint("There is no log yet; the daemon writes one when it runs.")
					return nil
				} else if err != nil || int(info.Size()) == seen && follow {
					continue
				}
				data, _ := os.ReadFile(path)
				if data = data[:bytes.LastIndexByte(data, '\n')+1]; len(data) < seen { // rotated
					seen = 0
				}
				if err := a.printLog(data[seen:], args, limit); err != nil || !follow {
					return err
				}
				seen, limit = len(data), 0
			}
		},
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 100, "show the last `n` lines; 0 shows all")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep showing new lines")
	return cmd
}

func (a *app) printLog(data []byte, servers []string, limit int) error {
	var lines [][]byte
	for line := range bytes.Lines(data) {
		if (len(servers) == 0 || slices.Contains(servers, rawjson.Text(line, "server"))) && rawjson.Check(line) == nil {
			lines = append(lines, line)
		}
	}
	if limit > 0 {
		lines = lines[max(0, len(lines)-limit):]
	}
	var out bytes.Buffer
	for _, line := range lines {
		if a.json {
			out.Write(line)
		} else {
			_, _ = logPrinter(&out).Write(line)
		}
	}
	if out.Len() == 0 {
		return nil
	}
	return printText(out.String())
}
