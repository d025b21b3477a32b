// Package doctor finds what is wrong with a setup, and what makes Claude misuse a tool.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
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
}

// A Report is the result of the doctor method.
type Report struct {
	Findings []Finding `json:"findings"`
}

// Examine connects to every server and looks at its tools and at the rules.
func Examine(ctx context.Context, router *bridge.Router, c *bridge.Caller) ([]Finding, error) {
	quiet := &bridge.Caller{Env: c.Env}
	set, err := router.ServerTools(ctx, quiet)
	if err != nil {
		return nil, err
	}
	inspection, err := router.Inspect(ctx, quiet)
	offers := make(map[string][]bridge.Offer)
	for _, o := range set.Offers {
		offers[o.Server] = append(offers[o.Server], o)
	}
	var findings []Finding
	for _, server := range router.Status() {
		subject := "server " + server.Name
		if at := slices.IndexFunc(set.Failed, func(f bridge.Failure) bool { return f.Server == server.Name }); at >= 0 {
			message := strings.Join(append([]string{set.Failed[at].Error}, server.Stderr[max(0, len(server.Stderr)-3):]...), " | ")
			findings = append(findings, Finding{Error, subject, message, nil, fmt.Sprintf("see `mcpbridge logs %s`, correct its entry, then `mcpbridge restart %[1]s`", server.Name)})
			continue
		}
		findings = append(findings, Finding{Level: OK, Subject: subject, Message: fmt.Sprintf("%d tools, over %s, protocol %s", server.Tools, server.Transport, server.Protocol)})
		for _, skipped := range inspection.Skipped[server.Name] {
			findings = append(findings, Finding{Warning, subject, "left out " + skipped, nil, reportIt})
		}
		findings = append(findings, lint(subject, offers[server.Name])...)
	}
	for _, glob := range inspection.IdleRules {
		findings = append(findings, Finding{Warning, "permissions", fmt.Sprintf("the rule %q matches no tool", glob), nil, "compare it with `mcpbridge tools`; names have the form server__tool"})
	}
	return findings, err
}

const reportIt = "report it to the server's makers"

var checks = []struct {
	level        Level
	message, fix string
	applies      func(bridge.Offer) bool
}{
	{
		Warning, "thin description, so Claude has to guess when to use it", `explain these tools in the config's "system", or ` + reportIt,
		func(o bridge.Offer) bool { return len(strings.Fields(rawjson.Text(o.Description))) < 4 },
	},
	{
		Info, `arguments, but no "required" list, so Claude may leave out needed ones`, "if some are needed, " + reportIt,
		func(o bridge.Offer) bool { return len(o.Parameters()) > 0 && rawjson.Get(o.Schema, "required") == nil },
	},
	{
		Warning, "the definition costs over 1,500 tokens on each turn that it is loaded", `leave it unpinned, or drop it with the server's "excludeTools"`,
		func(o bridge.Offer) bool { return o.Size()/4 > 1500 },
	},
}

func lint(subject string, offers []bridge.Offer) (findings []Finding) {
	for _, check := range checks {
		var names []string
		for _, o := range offers {
			if check.applies(o) {
				names = append(names, o.Name)
			}
		}
		if names != nil {
			findings = append(findings, Finding{check.level, subject, check.message, names, check.fix})
		}
	}
	for _, o := range offers {
		if o.Loose {
			findings = append(findings, Finding{Warning, subject, "schema past repair, " + o.Repairs[0], []string{o.Name}, reportIt})
		} else if o.Repairs != nil {
			findings = append(findings, Finding{Info, subject, "schema repaired: " + strings.Join(o.Repairs, "; "), []string{o.Name}, "the tool works; " + reportIt})
		}
	}
	if len(offers) > 0 && !slices.ContainsFunc(offers, func(o bridge.Offer) bool { return o.ReadOnly }) {
		findings = append(findings, Finding{
			Warning, subject, "no tool has a read-only hint, so every call needs approval and runs alone", nil,
			`list those that change nothing in the server's "readOnly", such as ["get_*"]`,
		})
	}
	return findings
}
