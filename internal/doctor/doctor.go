// Package doctor finds what is wrong with a setup, and what makes Claude misuse a tool.
//
// [Examine] looks at the servers and the rules, and [Sandbox] at what the machine can enforce.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A Level says how much a finding matters. Only an Error fails the check.
type Level string

// The levels, from the gravest.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Info    Level = "info"
	OK      Level = "ok"
)

// A Finding is one observation, with what to do about it.
type Finding struct {
	Level   Level    `json:"level"`
	Subject string   `json:"subject"`
	Message string   `json:"message"`
	Tools   []string `json:"tools,omitzero"`
	Fix     string   `json:"fix,omitzero"`
	// Server is the one that it is about, if any.
	Server string `json:"-"`
}

// A Report is the result of the doctor method.
type Report struct {
	Findings []Finding `json:"findings"`
}

// Examine starts every server of c's profile, and looks at its tools and at the rules.
func Examine(ctx context.Context, r *router.Router, c *tool.Caller) ([]Finding, error) {
	quiet := &tool.Caller{Profile: c.Profile, Environment: c.Environment}
	failures := r.Ping(ctx, quiet)
	view, err := r.Gate.View(ctx, quiet, tool.AtHand)
	if err != nil {
		return nil, err
	}
	set, err := r.Agent.ServerTools(quiet, view)
	if err != nil {
		return nil, err
	}
	offers := make(map[string][]agent.Offer)
	for _, o := range set.Offers {
		offers[o.Server] = append(offers[o.Server], o)
	}
	skipped := make(map[string][]string)
	unsure := make(map[string][]Finding)
	for _, catalog := range view.Catalogs {
		unsure[catalog.Server] = unsureReads(ctx, r.Gate, quiet, catalog)
		skipped[catalog.Server] = catalog.Listing.Skipped
	}
	var findings []Finding
	for _, server := range r.Status(quiet) {
		name := server.Name
		var own []Finding
		if err := failures[name]; err != nil {
			own = []Finding{failed(server, err)}
		} else {
			own = slices.Concat(working(server, skipped[name]), lint(offers[name]), doubtful(name, r.Doubts(quiet, name)), unsure[name])
		}
		for _, finding := range own {
			finding.Server, finding.Subject = name, "server "+name
			findings = append(findings, finding)
		}
	}
	for _, glob := range r.Gate.IdleRules(c, view, r.Agent.Settings().Pinned) {
		findings = append(findings, Finding{
			Level:   Warning,
			Subject: "permissions",
			Message: fmt.Sprintf("the rule %q matches no tool", glob),
			Fix:     "compare it with `mcpbridge tools`; names have the form server__tool",
		})
	}
	return findings, nil
}

func failed(server mcpclient.Status, err error) Finding {
	lastLines := server.Stderr[max(0, len(server.Stderr)-3):]
	fix := fmt.Sprintf("see `mcpbridge logs %s`, correct its entry, then `mcpbridge restart %[1]s`", server.Name)
	switch {
	case server.Broken:
		fix = "mend what that names; the next command takes up the change"
	case server.State == mcpclient.NeedsLogin:
		fix = fmt.Sprintf("run `mcpbridge login %s`", server.Name)
	}
	return Finding{
		Level:   Error,
		Message: strings.Join(append([]string{err.Error()}, lastLines...), " | "),
		Fix:     fix,
	}
}

func working(server mcpclient.Status, skipped []string) []Finding {
	summary := fmt.Sprintf("%d tools, over %s, protocol %s", server.Tools, server.Transport, server.Protocol)
	findings := []Finding{{Level: OK, Message: summary}}
	for _, reason := range skipped {
		findings = append(findings, Finding{Level: Warning, Message: "left out " + reason, Fix: reportIt})
	}
	return findings
}

func doubtful(server string, doubts router.Doubts) (findings []Finding) {
	warn := func(message, fix string) {
		findings = append(findings, Finding{Level: Warning, Message: message, Fix: fix})
	}
	if doubts.Edited != "" {
		warn("it runs the old code, as "+doubts.Edited+" has changed since its start",
			fmt.Sprintf("run `mcpbridge restart %s`, which loses what it holds in memory", server))
	}
	for _, typo := range doubts.Typos {
		warn(fmt.Sprintf("denyRead %s does not exist, and the server can read %s", typo.Written, typo.Meant),
			"correct the path, if it is a typo")
	}
	for _, key := range doubts.StrayKeys {
		warn(fmt.Sprintf(`%q in its "descriptions" fits no tool`, key),
			fmt.Sprintf("use the server's own name for the tool, without %s__; see `mcpbridge tools`", server))
	}
	return findings
}
