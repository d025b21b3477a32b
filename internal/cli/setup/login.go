package setup

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/upgrade"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func (a *app) login() *cobra.Command {
	return &cobra.Command{
		Use:               "login SERVER",
		Short:             "Sign in to a server with OAuth",
		Example:           "  mcpbridge login docs",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.CompleteServer,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.changeSignIn(cmd.Context(), args[0], "Signed in to %s.", func(server mcpclient.Config) error {
				return a.signIn(cmd.Context(), server)
			})
		},
	}
}

func (a *app) logout() *cobra.Command {
	return &cobra.Command{
		Use:               "logout SERVER",
		Short:             "Forget a server's sign-in",
		Example:           "  mcpbridge logout docs",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.CompleteServer,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.changeSignIn(cmd.Context(), args[0], "Signed out of %s.", func(server mcpclient.Config) error {
				return mcpclient.Logout(server, a.State.SignIns())
			})
		},
	}
}

func (a *app) signIn(ctx context.Context, server mcpclient.Config) error {
	tooLate := errors.New("no answer came within 10 minutes; log in again")
	ctx, cancel := context.WithTimeoutCause(ctx, 10*time.Minute, tooLate)
	defer cancel()
	pasted := make(chan string, 1)
	visit := func(address string) {
		kit.Hint("Sign in at this address:\n\n%s\n", address)
		kit.Hint("If the browser is on another machine, paste here the address that it ends on.")
		go readPasted(pasted)
		openBrowser(address)
	}
	return mcpclient.Login(ctx, server, a.State.SignIns(), visit, pasted)
}

// changeSignIn runs change, then has a running daemon connect anew, as a session may belong to the old identity.
func (a *app) changeSignIn(ctx context.Context, name, done string, change func(mcpclient.Config) error) error {
	cfg, err := a.Load()
	if err != nil {
		return err
	}
	at := slices.IndexFunc(cfg.Servers, func(s router.Server) bool { return s.Name == name })
	source := a.Source()
	env := kit.Environment(source)
	var server mcpclient.Config
	if at >= 0 {
		server = cfg.Servers[at].For(env).Config
	}
	if server.Broken != nil {
		return tool.Usagef("server %q: %w", name, server.Broken)
	}
	if server.URL == "" {
		unknown := "no server with a URL is named " + name + "; `mcpbridge status` lists the servers"
		return tool.Usagef("%s", strings.Join(append(config.NoticesFor("", cfg.Notices), unknown), "\n"))
	}
	if upgrade.Needed(a.State, server) {
		if err := upgrade.SignIns(a.State, cfg.Resolved(env), source.Paths()...); err != nil {
			return err
		}
	}
	if err := change(server); err != nil {
		return err
	}
	a.State.Listings().Forget(name) // another account may have other tools
	kit.Hint(done, name)
	conn, err := a.FindDaemon()
	if conn == nil {
		return err
	}
	conn.Close()
	_, err = a.Request(ctx, "reload", &control.ReloadParams{Restart: []string{name}})
	return err
}

func readPasted(pasted chan<- string) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if strings.TrimSpace(lines.Text()) != "" {
			pasted <- lines.Text()
			return
		}
	}
}

// openBrowser passes the address as one argument, never through a shell. If it fails, the address was printed.
func openBrowser(address string) {
	system := "xdg-open"
	if runtime.GOOS == "darwin" {
		system = "open"
	}
	words := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("BROWSER")), system))
	if at := slices.Index(words, "%s"); at > 0 {
		words[at] = address
	} else {
		words = append(words, address)
	}
	browser := exec.Command(words[0], words[1:]...) //nolint:noctx // the browser outlives the command
	if browser.Start() == nil {
		go func() { _ = browser.Wait() }()
	}
}
