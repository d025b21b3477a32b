package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const reportIt = "report it to the server's makers"

// A check looks for a weakness in a tool's definition.
type check struct {
	level        Level
	message, fix string
	applies      func(agent.Offer) bool
}

var checks = []check{
	{
		level:   Warning,
		message: "thin description, so Claude has to guess when to use it",
		fix:     `write better ones in its entry's "descriptions", or ` + reportIt,
		applies: func(o agent.Offer) bool { return len(strings.Fields(rawjson.Text(o.Description))) < 4 },
	},
	{
		level:   Info,
		message: `arguments, but no "required" list, so Claude may leave out needed ones`,
		fix:     "if some are needed, " + reportIt,
		applies: func(o agent.Offer) bool {
			return len(o.Parameters()) > 0 && rawjson.Get(o.Schema, "required") == nil
		},
	},
	{
		level:   Warning,
		message: "the definition costs over 1,500 tokens on each turn that it is loaded",
		fix:     `leave it unpinned, or drop it with the server's "excludeTools"`,
		applies: func(o agent.Offer) bool { return o.Size()/4 > 1500 },
	},
}

// lint finds what makes Claude misuse one server's tools.
func lint(offers []agent.Offer) []Finding {
	var findings []Finding
	add := func(level Level, message string, tools []string, fix string) {
		findings = append(findings, Finding{Level: level, Message: message, Tools: tools, Fix: fix})
	}
	for _, check := range checks {
		var names []string
		for _, o := range offers {
			if check.applies(o) {
				names = append(names, o.Name)
			}
		}
		if names != nil {
			add(check.level, check.message, names, check.fix)
		}
	}
	for _, o := range offers {
		if text := o.Invisible(); text != "" {
			add(Warning, fmt.Sprintf("invisible characters, which Claude does not get, spell %.200q", text),
				[]string{o.Name}, "remove the server if you do not trust it, and "+reportIt)
		}
		if o.Loose {
			add(Warning, "schema past repair, "+o.Repairs[0], []string{o.Name}, reportIt)
		} else if o.Repairs != nil {
			add(Info, "schema repaired: "+strings.Join(o.Repairs, "; "), []string{o.Name}, "the tool works; "+reportIt)
		}
	}
	if len(offers) > 0 && !slices.ContainsFunc(offers, func(o agent.Offer) bool { return o.ReadOnly }) {
		add(Warning, "no tool has a read-only hint, so every call needs approval and runs alone", nil,
			`list those that change nothing in the server's "readOnly", such as ["get_*"]`)
	}
	return findings
}
