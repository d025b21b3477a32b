package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/panics"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A HookEntry is a hook of the config, of which callers may get different copies.
type HookEntry interface {
	For(c *tool.Caller) tool.Hook
}

// A FixedHook is a [HookEntry] that is the same for every caller.
type FixedHook struct{ tool.Hook }

// For implements [HookEntry].
func (h FixedHook) For(*tool.Caller) tool.Hook { return h.Hook }

func (k *call) beforeHooks(ctx context.Context) error {
	for _, hook := range k.rules.Hooks {
		k.record.UseID = cmp.Or(k.record.UseID, k.id, rand.Text())
		arguments, err := k.hookStep(k.record.Arguments, func() (json.RawMessage, error) {
			changed, err := hook.For(k.session.Caller).Before(ctx, k.record.Invocation)
			if errors.Is(err, tool.ErrAsk) {
				k.hookAsks = err.Error()
				return changed, nil
			}
			return changed, err
		})
		if err == nil && rawjson.Kind(arguments) != '{' {
			err = errors.New("a hook returned arguments that are not a JSON object")
		}
		if err != nil {
			k.record.Decision = tool.Blocked
			return err
		}
		k.record.Arguments = arguments
	}
	return nil
}

// underHooks has a person decide on a call that a hook has asked about, unless a rule denies it.
func (k *call) underHooks(v policy.Verdict) policy.Verdict {
	if k.hookAsks == "" || v.Effect == policy.Deny {
		return v
	}
	if v.Effect != policy.Ask {
		v = policy.Verdict{Effect: policy.Ask, Rule: "default: a hook", Conditional: true, Fleeting: v.Fleeting}
	}
	v.Decision = tool.Unapproved
	v.Why = strings.TrimPrefix(v.Why+"; "+k.hookAsks, "; ")
	return v
}

func (k *call) afterHooks(ctx context.Context, result json.RawMessage) (json.RawMessage, error) {
	for _, hook := range k.rules.Hooks {
		changed, err := k.hookStep(result, func() (json.RawMessage, error) {
			return hook.For(k.session.Caller).After(ctx, k.record.Invocation, result)
		})
		if err != nil {
			return nil, err
		}
		result = changed
	}
	return result, nil
}

// hookStep returns what the step made of a value. A step that returns nothing keeps it.
func (k *call) hookStep(value json.RawMessage, step func() (json.RawMessage, error)) (json.RawMessage, error) {
	var changed json.RawMessage
	err := panics.Catch(&k.gate.opts.Log, func() (err error) {
		changed, err = step()
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(changed) == 0 {
		return value, nil
	}
	if err := rawjson.Check(changed); err != nil {
		return nil, fmt.Errorf("a hook returned %w", err)
	}
	return changed, nil
}
