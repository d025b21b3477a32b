package daemon

import (
	"io"
	"os"
	"runtime/debug"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

func newLogger(out io.Writer) zerolog.Logger { return zerolog.New(out).With().Timestamp().Logger() }

// LogPath returns the log of the scope on a socket.
func LogPath(state store.Dir, socket string) string {
	return state.Path("logs", store.Digest([]byte(socket))[:16]+".log")
}

// openLog sets the scope's logger, and returns where that writes.
func (s *scope) openLog() io.Writer {
	if s.socket == "" {
		s.log = zerolog.Nop()
		return io.Discard
	}
	d := s.daemon
	s.logFile = store.OpenLog(LogPath(d.opts.State, s.socket))
	var out io.Writer = s.logFile
	if s.isService() {
		out = &teeWriter{zerolog.MultiLevelWriter(out, d.opts.Service.Console)}
	}
	s.log = newLogger(out)
	s.log.Info().Int("pid", os.Getpid()).Str("version", buildinfo.Version()).Str("socket", s.socket).Msg("started")
	return out
}

// A teeWriter writes to the log and the console. It is used by pointer, as a server's log must be comparable.
type teeWriter struct{ io.Writer }

func (s *scope) record(r tool.Record) {
	s.daemon.calls.Add(r, s.current.Load().LogArguments)
	if s.daemon.metrics != nil {
		s.daemon.metrics.Call(r)
	}
}

// CrashPath returns where a daemon reports its own crash.
func CrashPath(state store.Dir) string { return state.Path("logs", "daemon.crash") }

// keepCrashes puts a panic beside the logs, as a daemon that a command started has no stderr.
func keepCrashes(state store.Dir) {
	if file, err := os.OpenFile(CrashPath(state), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_ = debug.SetCrashOutput(file, debug.CrashOptions{})
		_ = file.Close()
	}
}
