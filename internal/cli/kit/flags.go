package kit

import (
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/cloud"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/policy"
)

// ServerFlag adds --server.
func (a *App) ServerFlag(cmd *cobra.Command, common *control.Common) {
	cmd.Flags().StringArrayVar(&common.Servers, "server", nil, "use only this `server`; may be repeated")
	_ = cmd.RegisterFlagCompletionFunc("server", a.CompleteServer)
}

// RuleFlags adds --allow and --deny.
func RuleFlags(cmd *cobra.Command, common *control.Common) {
	cmd.Flags().Var(rulesFlag{&common.Allow}, "allow", "let calls that meet this `rule` run without approval")
	cmd.Flags().Var(rulesFlag{&common.Deny}, "deny", "refuse calls that meet this `rule`")
}

// A rulesFlag may be repeated, and takes several rules with commas between them.
type rulesFlag struct{ rules *[]string }

func (f rulesFlag) String() string { return strings.Join(*f.rules, ",") }

func (rulesFlag) Type() string { return "stringSlice" } // so that completion offers it again

func (f rulesFlag) Set(list string) error {
	*f.rules = append(*f.rules, policy.SplitList(list)...)
	return nil
}

// CallFlags are those of a command that makes calls.
func CallFlags(cmd *cobra.Command, common *control.Common) {
	RuleFlags(cmd, common)
	cmd.Flags().BoolVar(&common.Wait, "wait", false, "if no one is here to approve a call, wait for mcpbridge approve")
}

// ProviderFlag adds --provider.
func ProviderFlag(cmd *cobra.Command, provider *string) {
	cmd.Flags().Func("provider", "reach Claude at this `provider`: anthropic, bedrock, vertex or foundry",
		func(name string) error {
			*provider = name
			return cloud.Check(name)
		})
	names := cobra.FixedCompletions(cloud.Providers(), cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc("provider", names)
}

// A DurationFlag is a config.Duration on the command line.
type DurationFlag struct{ *config.Duration }

// Type names the value in the help.
func (DurationFlag) Type() string { return "duration" }

// Set also takes bare seconds, and days.
func (d DurationFlag) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil { // as timeout(1) and curl have it
		text += "s"
	} else if days, err := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64); err == nil && days > 0 {
		text = strconv.FormatFloat(24*days, 'f', -1, 64) + "h"
	}
	return d.UnmarshalJSON([]byte(text))
}

func (d DurationFlag) String() string {
	if *d.Duration == 0 {
		return ""
	}
	return time.Duration(*d.Duration).String()
}
