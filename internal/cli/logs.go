package cli

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/daemon"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

const followEvery = 200 * time.Millisecond

func (a *app) logs() *cobra.Command {
	var limit int
	var follow bool
	cmd := &cobra.Command{
		Use:               "logs [SERVER]",
		Short:             "Show the daemon's log, with what servers print",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.CompleteServer,
		Example:           "  mcpbridge logs files --follow",
		RunE: func(_ *cobra.Command, args []string) error {
			path, err := a.logPath()
			if err != nil {
				return err
			}
			crashPath := daemon.CrashPath(a.State)
			if crash, err := os.Stat(crashPath); err == nil && crash.Size() > 0 {
				kit.Hint("A daemon crashed on %s; the report is in %s", crash.ModTime().Format(time.DateTime), crashPath)
			}
			if follow {
				return a.followLog(path, args, limit)
			}
			_, err = os.Stat(path)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
				kit.Hint("There is no log yet; the daemon writes one when it runs.")
				return nil
			}
			if err != nil {
				return err
			}
			return a.printLog(readLog(path), args, limit)
		},
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 100, "show the last `n` lines; 0 shows all")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep showing new lines")
	return cmd
}

// readLog returns the whole lines of a log, and none of one that is being rotated.
func readLog(path string) []byte {
	data, _ := os.ReadFile(path)
	return data[:bytes.LastIndexByte(data, '\n')+1]
}

// followLog prints the last lines of a log, and then each new one.
func (a *app) followLog(path string, servers []string, limit int) error {
	for seen := 0; ; time.Sleep(followEvery) {
		info, err := os.Stat(path)
		if err != nil || int(info.Size()) == seen {
			continue
		}
		data := readLog(path)
		if len(data) < seen { // rotated
			seen = 0
		}
		if err := a.printLog(data[seen:], servers, limit); err != nil {
			return err
		}
		seen = len(data)
		limit = 0
	}
}

// logPath returns the log of this command's scope, whether that is open or not.
func (a *app) logPath() (string, error) {
	l, _ := a.NewLink(a.Source()) // a broken config is a reason to read the log
	opening := l.Opening
	sockets, err := daemon.Locate(a.State, opening.Source)
	if err != nil {
		return "", err
	}
	paths := sockets.Scope(opening.FollowsDir)
	if at := slices.IndexFunc(paths, socket.Held); at >= 0 {
		return daemon.LogPath(a.State, paths[at]), nil
	}
	if opening.FollowsDir || sockets.Shared == nil {
		return daemon.LogPath(a.State, sockets.Own[0]), nil
	}
	return daemon.LogPath(a.State, sockets.Shared[0]), nil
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
		if a.JSON {
			out.Write(line)
		} else {
			_, _ = logPrinter(&out).Write(line)
		}
	}
	if out.Len() == 0 {
		return nil
	}
	return kit.PrintText(out.String())
}
