// Command hook keeps every tool away from SSH keys.
package main

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/mcpbridge/mcpbridge/hook"
)

func main() {
	hook.Serve(hook.Hook{
		Before: func(call hook.Call) (json.RawMessage, error) {
			if bytes.Contains(call.Arguments, []byte(".ssh")) {
				return nil, errors.New("SSH keys are off limits")
			}
			return nil, nil // run it as it is
		},
	})
}
