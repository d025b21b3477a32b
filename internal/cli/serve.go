package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/daemon"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

func (a *app) serve() *cobra.Command {
	var listen, dir string
	var onDemand bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon in the foreground",
		Long: "Run the daemon in the foreground. " +
			"It takes over from one that a command started, and all commands then use it.\n" +
			"With --config or MCPBRIDGE_SOCKET it is a private daemon, with servers of its own.",
		Example: "  mcpbridge serve\n  mcpbridge serve --listen 127.0.0.1:7878   # also the Messages endpoint and /mcp",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			if onDemand {
				return daemon.ServeOnDemand(ctx, a.state)
			}
			return a.serveInForeground(ctx, listen, dir)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "serve the Messages endpoint and /mcp on `host:port`")
	cmd.Flags().StringVar(&dir, "dir", "", "serve as if from this `folder`; needed to serve the home folder or /")
	cmd.Flags().BoolVar(&onDemand, daemon.OnDemandFlag, false, "")
	_ = cmd.Flags().MarkHidden(daemon.OnDemandFlag)
	_ = cmd.MarkFlagDirname("dir")
	return cmd
}

func (a *app) serveInForeground(ctx context.Context, listen, dir string) error {
	source, err := a.sourceIn(dir)
	if err != nil {
		return err
	}
	service := &daemon.Service{Dir: source.Dir, Listen: listen, Console: logPrinter(os.Stderr)}
	if dir == "" && config.Unchosen(source.Dir) {
		source.Dir = ""
	}
	cfg, err := config.Load(source, a.state, config.Environment())
	if err != nil {
		return err
	}
	opts := daemon.Options{State: a.state, Service: service}
	if opts.First, err = a.opening(source); err != nil {
		return err
	}
	if opts.Socket, err = socket.Private(); err != nil {
		return err
	}
	opts.Private = source.Explicit || opts.Socket != ""
	return daemon.Serve(ctx, opts, func(address string) {
		for _, notice := range cfg.Notices {
			hint("mcpbridge: %s", notice)
		}
		if address != "" {
			hint("Listening on http://%s; `mcpbridge token` prints the key for it.", address)
		}
	})
}

// sourceIn is the source of a command that is run in dir, or here if that is "".
func (a *app) sourceIn(dir string) (config.Source, error) {
	source := a.source()
	if dir == "" {
		return source, nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return source, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return source, tool.Usagef("--dir: %s is not a folder", dir)
	}
	if source.Explicit {
		return config.Find(source.File, dir, nil), nil
	}
	return config.Find("", dir, a.state.EverTrusted), nil
}

// logPrinter lays the daemon's JSON log out for reading.
func logPrinter(out io.Writer) io.Writer {
	escape := func(message any) string {
		text, _ := message.(string)
		return safetext.Exact(text)
	}
	return zerolog.ConsoleWriter{Out: out, NoColor: true, TimeFormat: time.DateTime, FormatMessage: escape}
}

func (a *app) token() *cobra.Command {
	var profile string
	cmd := &cobra.Command{
		Use:     "token",
		Short:   "Print the key for the Messages endpoint and /mcp",
		Example: `  curl -H "x-api-key: $(mcpbridge token)" http://127.0.0.1:7878/metrics`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			token, err := a.endpointToken(cmd.Context(), profile)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(rawjson.Marshal(map[string]string{"token": token}))
			}
			return printText(token)
		},
	}
	a.profileFlagFor(cmd, &profile, "print the key of the profile of this `name`, which is made if need be")
	return cmd
}

// endpointToken asks a running service first, since its MCPBRIDGE_TOKEN may not be this shell's.
func (a *app) endpointToken(ctx context.Context, profile string) (string, error) {
	if profile != "" {
		return a.profileToken(ctx, profile)
	}
	conn, err := a.findDaemon()
	if err != nil {
		return "", err
	}
	if conn != nil {
		defer conn.Close()
		result, _ := conn.Call(ctx, "token", struct{}{}) // one that cannot say has no endpoint to speak for
		if token := rawjson.Text(result, "token"); token != "" {
			return token, nil
		}
	}
	return daemon.Token(a.state)
}
