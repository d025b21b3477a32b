package claude_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestOverlappingBlocksAreShownOneAfterAnother(t *testing.T) {
	begun := []string{
		start,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a"}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"n\":"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"b","input":{}}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"hi"}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"1}"}}`,
	}
	stream := func(ending string, stopped ...int) (shown []string, response *claude.Response, err error) {
		data := slices.Clone(begun)
		for _, index := range stopped {
			data = append(data, fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index))
		}
		client := clientOf(t, dummy, sending(events(append(data, ending, stop)...)))
		response, err = client.Stream(t.Context(), emptyRequest, func(event claude.Event) error {
			if kind, ok := strings.CutPrefix(event.Type, "content_block_"); ok {
				shown = append(shown, fmt.Sprint(kind, event.Index))
			}
			return nil
		})
		return shown, response, err
	}
	for _, order := range [][]int{{0, 1, 2}, {2, 1, 0}, {1, 0, 2}, nil} {
		ending := end
		if order == nil {
			ending = strings.Replace(end, "end_turn", "max_tokens", 1)
		}
		shown, response, err := stream(ending, order...)
		if err != nil {
			t.Fatalf("with the stops %v: %v", order, err)
		}
		testkit.Equal(t, strings.Join(shown, " "), "start0 delta0 stop0 start1 delta1 delta1 stop1 start2 stop2")
		testkit.Equal(t, contentOf(response), `{"type":"text","text":"hi"},`+
			`{"type":"tool_use","id":"a","input":{"n":1}},{"type":"tool_use","id":"b","input":{}}`)
	}
	_, _, err := stream(end, 1, 2) // the calls must not be lost in silence
	testkit.Contains(t, fmt.Sprint(err), "out of place")
}
