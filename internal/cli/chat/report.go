package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// report prints how a run ended, given the daemon's answer. It returns an error unless the run finished.
func (a *app) report(opts *runOptions, raw json.RawMessage, err error) (*agent.Result, error) {
	a.Screen.EndRun()
	if remote, ok := errors.AsType[control.RemoteError](err); ok && remote.RPC.Data != nil {
		raw = *remote.RPC.Data // a failed run comes with the work so far
	} else if err != nil {
		return nil, err
	}
	result := new(agent.Result)
	if err := rawjson.Unmarshal(raw, result); err != nil {
		return nil, err
	}
	if a.JSON {
		if err := kit.PrintJSON(raw); err != nil {
			return nil, err
		}
	}
	err = explainUnfinished(result, opts.params.Approve)
	if err == nil && opts.schema != "" && !a.JSON {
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
		kit.Hint("mcpbridge: %s", result.Reason)
		if result.Conversation != "" && result.Turns > 0 {
			kit.Hint("The work so far is saved; go on with --resume %s", result.Conversation)
		}
		err = kit.ErrShown
	}
	for _, denial := range result.Denied {
		if denial.Decision == tool.Unapproved || denial.Decision == tool.Declined && !attended {
			kit.Hint("mcpbridge: %s", denial.Reason)
			err = kit.ErrShown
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
	return kit.PrintJSON(rawjson.Clean([]byte(answer)))
}
