package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/daemon"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

func (a *app) token() *cobra.Command {
	var profile string
	var revoke, rotate bool
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print the key for the Messages endpoint and /mcp",
		Example: `  curl -H "x-api-key: $(mcpbridge token)" http://127.0.0.1:7878/metrics
  mcpbridge token --profile ci --rotate`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if revoke || rotate {
				if err := a.revokeToken(profile, rotate); err != nil || revoke {
					return err
				}
			}
			token, err := a.endpointToken(cmd.Context(), profile)
			if err != nil {
				return err
			}
			if a.JSON {
				return kit.PrintJSON(rawjson.Marshal(map[string]string{"token": token}))
			}
			return kit.PrintText(token)
		},
	}
	a.ProfileFlagFor(cmd, &profile, "print the key of the profile of this `name`, which is made if need be")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "end the profile's key")
	cmd.Flags().BoolVar(&rotate, "rotate", false, "end the profile's key, and print a new one")
	cmd.MarkFlagsMutuallyExclusive("revoke", "rotate")
	return cmd
}

// revokeToken also takes the name of a profile that has left the config.
func (a *app) revokeToken(name string, mayHaveNone bool) error {
	if name == "" {
		return tool.Usagef("--revoke and --rotate need --profile")
	}
	cfg, err := a.Load()
	if err != nil {
		return err
	}
	files := a.Source().Paths()
	if p := cfg.Profiles[name]; p != nil && p.WrittenToken != nil {
		return tool.Usagef(`profile %q has its "token" in %s; change or remove it there`, name, p.File)
	} else if p != nil {
		files = []string{p.File}
	}
	for _, file := range files {
		found, err := a.State.DeleteProfileToken(config.ProfileID(file, name))
		if err != nil {
			return err
		}
		if found {
			kit.Hint("The key that profile %q had is ended.", name)
			return nil
		}
	}
	if mayHaveNone {
		return nil
	}
	return tool.Usagef("no key is stored for a profile named %q here", name)
}

// endpointToken asks a running service first, since its MCPBRIDGE_TOKEN may not be this shell's.
func (a *app) endpointToken(ctx context.Context, profile string) (string, error) {
	if profile != "" {
		return a.profileToken(ctx, profile)
	}
	conn, err := a.FindDaemon()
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
	return daemon.Token(a.State)
}

// profileToken asks a running service first, since its config and variables may not be this shell's.
func (a *app) profileToken(ctx context.Context, name string) (string, error) {
	conn, err := a.FindDaemon()
	if err != nil {
		return "", err
	}
	var refusal error
	if conn != nil {
		defer conn.Close()
		result, err := conn.Call(ctx, "token", control.Common{Profile: name})
		if token := rawjson.Text(result, "token"); token != "" {
			return token, nil
		}
		refusal = err
	}
	cfg, err := a.Load()
	if err != nil {
		return "", err
	}
	tokens, err := cfg.Tokens(environ.Own())
	if err != nil {
		return "", err
	}
	token, err := tokens.Of(name)
	if err == nil && refusal != nil {
		kit.Hint("mcpbridge: the running service will not take this token: %v", refusal)
	}
	return token, err
}
