package agent

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/gate"
)

// beganOn comes before the date, in a system text that has one.
const beganOn = "This conversation began on "

func today(c *tool.Caller) string { return c.Environment.Now().Format("Monday, 2006-01-02") }

// catchUp tells a resumed conversation what has changed: the date, and the tools of current that it lacks.
// That goes after the newest message, so the cache stays valid. current is nil for any other conversation.
func (l *loop) catchUp(current *Toolset) error {
	if current == nil || !l.conversation.endsWithUser() {
		return nil
	}
	if err := l.tellDate(); err != nil {
		return err
	}
	offered := l.session.Authority.Offered
	lacking := slices.DeleteFunc(current.Offers, func(o Offer) bool { return offered[o.Name] })
	if !l.canLoad() && len(lacking) > 0 { // as when it began with no server; loaded tools are then worth the cache
		if _, err := l.dropThinking(); err != nil {
			return err
		}
		return l.addTools(lacking)
	}
	lacking = slices.DeleteFunc(lacking, func(o Offer) bool { return o.Server == gate.Reserved })
	return l.addDeferred(lacking)
}

// tellDate is for a conversation that was told the date at its start, and does not have today's.
func (l *loop) tellDate() error {
	c, date := l.conversation, today(l.session.Caller)
	note := "[Today is " + date + ".]"
	_, began, dated := bytes.Cut(c.System, []byte(beganOn))
	hasNote := func(message json.RawMessage) bool { return bytes.Contains(message, []byte(note)) }
	if !dated || bytes.HasPrefix(began, []byte(date)) || slices.ContainsFunc(c.Messages, hasNote) {
		return nil
	}
	return l.addNote(note, "the model was told today's date")
}

// addNote ends the newest message, which the API has not answered yet, with a text of the bridge's.
func (l *loop) addNote(text, why string) error {
	c := l.conversation
	_, err := c.rewrite(len(c.Messages)-1, why, func(_ int, blocks []json.RawMessage) []json.RawMessage {
		return append(blocks, translate.TextBlock(text))
	})
	l.layOut()
	return err
}
