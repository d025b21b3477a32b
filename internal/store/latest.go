package store

import (
	"bufio"
	"os"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Latest returns the id of the conversation that was last used among those begun in dir.
func (d Dir) Latest(dir string) (string, error) {
	for header := range d.Conversations() {
		if header.Dir == dir {
			return header.ID, nil
		}
	}
	return "", tool.Usagef("there is no conversation in %s to continue; start one, or see `mcpbridge history`", dir)
}

// LatestAnswered is [Dir.Latest] without the conversations that the API never answered, or "" if none is left.
// One that is in use counts, since its answer may be on the way.
func (d Dir) LatestAnswered(dir string) string {
	for header := range d.Conversations() {
		path := d.journalPath(header.ID)
		if header.Dir == dir && (hasAnswer(path) || Locked(path)) {
			return header.ID
		}
	}
	return ""
}

// hasAnswer looks for an entry that only an answer of the API leads to.
// An assistant's message is not one, as a caller can bring those.
func hasAnswer(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return false
		}
		if rawjson.CheckSyntax(line) != nil {
			return true // so that opening it reports the damage
		}
		for kind := range rawjson.Members(line) {
			switch agent.EntryKind(kind) {
			case agent.EntryTokens, agent.EntrySummary, agent.EntryDeclined:
				return true
			default:
			}
		}
	}
}
