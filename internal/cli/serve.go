package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/daemon"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

func (a *app) serve() *cobra.Command {
	opts := daemon.Options{State: a.state}
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the daemon in the foreground", Args: cobra.NoArgs,
		Example: "  mcpbridge serve\n  mcpbridge serve --listen 127.0.0.1:7878   # also the Messages endpoint",
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			opts.Source, opts.OnDemand = a.source(), opts.Socket != ""
			if opts.OnDemand {
				return a.serveOnDemand(ctx, opts)
			}
			cfg, err := a.load()
			if err != nil {
				return err
			}
			paths, err := socket.Locate(opts.Source, a.state)
			if err != nil {
				return err
			}
			if opts.Socket, opts.Console = paths.For(cfg.DirBound), logPrinter(os.Stderr); socket.Held(paths.Own) {
				return socket.ErrTaken
			}
			opts.Shared = opts.Socket != paths.Own
			return daemon.Serve(ctx, opts, func(address string) {
				for _, notice := range cfg.Notices {
					hint("mcpbridge: %s", notice)
				}
				if address != "" {
					hint("Listening on http://%s; `mcpbridge token` prints the key for it.", address)
				}
			})
		},
	}
	cmd.Flags().StringVar(&opts.Listen, "listen", "", "serve the Messages endpoint on `host:port`")
	cmd.Flags().StringVar(&opts.Socket, daemon.OnDemandFlag, "", "")
	_ = cmd.Flags().MarkHidden(daemon.OnDemandFlag)
	return cmd
}

func (a *app) serveOnDemand(ctx context.Context, opts daemon.Options) error {
	const reportDescriptor = 3
	syscall.CloseOnExec(reportDescriptor) // or the servers would keep it open
	report := os.NewFile(reportDescriptor, "report")
	paths, err := socket.Locate(opts.Source, a.state)
	if err == nil {
		opts.Shared = opts.Socket != paths.Own
		_ = os.Chdir("/") // keep no mount busy
		err = daemon.Serve(ctx, opts, func(string) { _ = report.Close() })
	}
	if err != nil && !errors.Is(err, socket.ErrTaken) {
		_, _ = report.WriteString(err.Error())
	}
	return err
}

// logPrinter lays the daemon's JSON log out for reading.
func logPrinter(out io.Writer) io.Writer {
	return zerolog.ConsoleWriter{Out: out, NoColor: true, TimeFormat: time.DateTime, FormatMessage: func(message any) string {
		text, _ := message.(string)
		return safetext.Exact(text)
	}}
}

func (a *app) token() *cobra.Command {
	return &cobra.Command{
		Use: "token", Short: "Print the key for the Messages endpoint", Args: cobra.NoArgs,
		Example: `  curl -H "x-api-key: $(mcpbridge token)" http://127.0.0.1:7878/metrics`,
		RunE: func(*cobra.Command, []string) error {
			token, err := daemon.Token(a.state)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(rawjson.Marshal(map[string]string{"token": token}))
			}
			return printText(token)
		},
	}
}
