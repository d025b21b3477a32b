package bridge_test

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestBuiltInsRefuseAMissingArgument(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	for name, key := range map[string]string{"search_tools": "query", "read_result": "id", "read_resource": "uri"} {
		testkit.Equal(t, r.execute("bridge__"+name, `{}`).String(), "not run: missing required argument: "+key)
	}
}

func TestCallRefusesATypo(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	_, err := r.Call(t.Context(), nil, "a__write", []byte(`{"Tag":"x"}`))
	testkit.Fails(t, err, `not run: a__write has no argument "Tag"; did you mean tag?`)
}
