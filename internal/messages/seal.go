package messages

import (
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// hides reports whether the caller gets a block only inside an envelope.
func (a *answer) hides(block json.RawMessage) bool {
	return a.seals && rawjson.Text(block, "type") == "tool_use" && a.Local(rawjson.Text(block, "name"))
}

// keepTurn remembers a turn, as it goes back upstream, until its calls have been answered.
func (a *answer) keepTurn(content []claude.Block) {
	a.unsealed = nil
	for _, block := range content {
		if a.hides(block.JSON) {
			block.JSON = a.Returns(block.JSON)
		}
		a.unsealed = append(a.unsealed, block.JSON)
	}
}

// seal gives the caller the latest turn's envelope.
func (a *answer) seal(results []json.RawMessage) {
	a.add(sealedTurn{blocks: a.unsealed, results: results}.envelope())
	a.unsealed = nil
}

// sealUnanswered is for a last turn whose calls did not run, such as one that max_tokens cut short.
func (a *answer) sealUnanswered() {
	var results []json.RawMessage
	for _, block := range a.unsealed {
		if a.hides(block) {
			results = append(results, notRun(rawjson.Text(block, "id")))
		}
	}
	if results != nil {
		a.seal(results)
	}
}
