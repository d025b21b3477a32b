package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// report prints how a run ended, given the daemon's answer. It returns an error unless the run finished.
func (a *app) report(opts *runOptions, raw json.RawMessage, err error) (*agent.Result, error) {
	a.screen.EndRun()
	if remote, ok := errors.AsType[control.RemoteError](err); ok && remote.RPC.Data != nil {
		raw = *remote.RPC.Data // a failed run comes with the work so far
	} else if err != nil {
		return nil, err
	}
	result := new(agent.Result)
	if err := rawjson.Unmarshal(raw, result); err != nil {
		return nil, err
	}
	if a.json {
		if err := printJSON(raw); err != nil {
			return nil, err
		}
	}
	err = explainUnfinished(result, opts.params.Approve)
	if err == nil && opts.schema != "" && !a.json {
		err = printValue(result.Text)
	}
	summary := terminal.Summary(result, terminal.Width(os.Stderr))
	for row := range strings.SplitSeq(summary, "\n") {
		fmt.Fprintln(os.Stderr, terminal.Paint(os.Stderr, terminal.Dim, row))
	}
	return result, err
}

// explainUnfinished says why a run did not do its task, and then returns errShown.
// A no from the person who is attending it is no failure: that person has seen what was left undone.
func explainUnfinished(result *agent.Result, attended bool) error {
	var err error
	if result.Reason != "" {
		hint("mcpbridge: %s", result.Reason)
		if result.Conversation != "" && result.Turns > 0 {
			hint("The work so far is saved; go on with --resume %s", result.Conversation)
		}
		err = errShown
	}
	for _, denial := range result.Denied {
		if denial.Decision == tool.Unapproved || denial.Decision == tool.Declined && !attended {
			hint("mcpbridge: %s", denial.Reason)
			err = errShown
		}
	}
	return err
}

// printValue prints the answer to a run with --schema.
func printValue(answer string) error {
	if rawjson.CheckSyntax([]byte(answer)) != nil {
		return fmt.Errorf("the answer is not the JSON value that --schema asks for, but %q; "+
			"try again, or use a model that has structured output", safetext.Cut(answer, 200))
	}
	return printJSON(rawjson.Clean([]byte(answer)))
}
