package clients

import (
	"path/filepath"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/edit"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// layers are the entries of a client that lays a project's over the user's of the same name, key by key.
// Laid over a stub, they would change the bridge's command and not the server's.
type layers []edit.Candidate

// layersOf looks in the current project, and in each that the user's file lists.
func (b Bridge) layersOf(client string) (all layers) {
	if client != codex && client != opencode {
		return nil
	}
	paths := b.files(client)
	for i := 0; i < len(paths); i++ {
		file, err := config.Read(paths[i])
		if err != nil { // a broken one is for its client to report
			continue
		}
		all = append(all, edit.Candidates(b.Source, file, false)...)
		whole, _ := config.ReadAsJSON(paths[i]) // it has just been read
		for folder := range rawjson.Members(rawjson.Get(whole, "projects")) {
			paths = lists.Distinct(paths, []string{filepath.Join(folder, ".codex", "config.toml")})
		}
	}
	return all
}

// over returns another file with an entry that is merged with c, or "".
func (all layers) over(c edit.Candidate) string {
	for _, other := range all {
		if other.Name == c.Name && config.Resolved(other.From) != config.Resolved(c.From) && overlap(other.Project, c.Project) {
			return other.From
		}
	}
	return ""
}
