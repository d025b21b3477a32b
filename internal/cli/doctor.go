package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/cli/setup"
	"github.com/mcpbridge/mcpbridge/internal/columns"
	"github.com/mcpbridge/mcpbridge/internal/config/clients"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/doctor"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/secret"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

func (a *app) doctor() *cobra.Command {
	var params control.Common
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check the config, the servers, the key and the tools",
		Example: "  mcpbridge doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.RecordPath(true)
			var report doctor.Report
			raw, err := a.Request(cmd.Context(), "doctor", &params)
			if err == nil {
				err = rawjson.Unmarshal(raw, &report)
			}
			if err != nil {
				return err
			}
			if params.Profile == "" { // they may name servers outside it
				report.Findings = append(report.Findings, setup.CheckClients(a.App, clients.Names()...)...)
			}
			report.Findings = append(report.Findings, a.checkKey())
			if a.JSON {
				err = kit.PrintJSON(rawjson.Marshal(report))
			} else {
				_, err = os.Stdout.WriteString(layOut(report))
			}
			isError := func(f doctor.Finding) bool { return f.Level == doctor.Error }
			if err == nil && slices.ContainsFunc(report.Findings, isError) {
				return kit.ErrShown
			}
			return err
		},
	}
	a.ProfileFlag(cmd, &params.Profile)
	return cmd
}

// checkKey looks at the credentials that this shell's runs would use. It sends nothing.
func (a *app) checkKey() doctor.Finding {
	env := environ.Own()
	var provider string
	if cfg, err := a.Load(); err == nil { // a broken config has a finding of its own
		if provider, err = cfg.ChosenProvider(""); err != nil {
			return doctor.Finding{Subject: "key", Level: doctor.Error, Message: err.Error()}
		}
	}
	given, err := secret.Credentials(provider, env, a.State)
	if err == nil {
		_, err = claude.New(given)
	}
	where := " is set"
	if !env.HasAPI() {
		where = " is a stored secret"
	}
	finding := doctor.Finding{Subject: "key"}
	switch {
	case errors.Is(err, claude.ErrNoKey):
		finding.Level = doctor.Warning
		finding.Message = err.Error()
		if os.Getenv("ANTHROPIC_PROFILE") != "" || os.Getenv("ANTHROPIC_FEDERATION_RULE_ID") != "" {
			finding.Fix = "profiles and federation are not supported; put an access token in ANTHROPIC_AUTH_TOKEN"
		}
	case err != nil:
		finding.Level = doctor.Error
		finding.Message = err.Error()
	case given.Provider != nil:
		finding.Level = doctor.OK
		finding.Message = provider + " uses " + given.Source() + "; the first run will show whether that works"
	case !given.HasKey():
		finding.Level = doctor.OK
		finding.Message = "ANTHROPIC_BASE_URL" + where + ", with no key; the first run will show whether that server wants one"
	case given.Key != "" && given.AuthToken != "":
		finding.Level = doctor.Warning
		finding.Message = "ANTHROPIC_API_KEY and ANTHROPIC_AUTH_TOKEN are both set, and " + given.Source() + " is used"
		finding.Fix = "unset the one that you do not mean"
	default:
		finding.Level = doctor.OK
		finding.Message = given.Source() + where + "; the first run will show whether the API takes it"
	}
	return finding
}

func layOut(report doctor.Report) string {
	const toolsShown = 8
	styles := map[doctor.Level]terminal.Style{
		doctor.Error:   terminal.Red,
		doctor.Warning: terminal.Yellow,
		doctor.Info:    terminal.Dim,
		doctor.OK:      terminal.Green,
	}
	var out strings.Builder
	for _, f := range report.Findings {
		level := terminal.Paint(os.Stdout, styles[f.Level], fmt.Sprintf("%-7s", f.Level))
		fmt.Fprintf(&out, "%s %s\n", level, besideLevel(f.Subject+": "+f.Message))
		tools := safetext.FirstFew(f.Tools, toolsShown)
		if len(f.Tools) > toolsShown {
			tools += " (--json lists all)"
		}
		if tools != "" {
			fmt.Fprintf(&out, "        %s\n", besideLevel(tools))
		}
		if f.Fix != "" {
			fmt.Fprintf(&out, "        %s\n", besideLevel("→ "+f.Fix))
		}
	}
	return out.String()
}

// besideLevel wraps a line in the room that a terminal has to the right of the levels.
func besideLevel(line string) string {
	const margin = "        "
	room := max(terminal.Width(os.Stdout)-len(margin), 0)
	return strings.Join(columns.Wrap(safetext.Line(line), room), "\n"+margin)
}
