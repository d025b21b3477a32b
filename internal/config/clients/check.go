package clients

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/edit"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// A Problem is a client's entry that is doubled, or stale so that it cannot work.
type Problem struct {
	Client, Message, Fix string
	// Broken is true for a stale entry that connect wrote. One by hand may be meant for another project.
	Broken bool
}

// Check looks at the client's entries.
func (b Bridge) Check(client string) (problems []Problem) {
	stored, err := b.State.Connections()
	if err != nil {
		return []Problem{{Client: client, Message: err.Error()}}
	}
	paths := b.files(client)
	for _, c := range stored.Entries {
		if c.Client == client {
			paths = lists.Distinct(paths, []string{c.File})
		}
	}
	var entries []edit.Candidate
	for _, path := range paths {
		if file, err := config.Read(path); err == nil { // a broken one is for its client to report
			entries = append(entries, edit.Candidates(b.Source, file, false)...)
		}
	}
	own, _ := readServers(b.Source.File) // the command has reported a fault in these
	if b.Source.Project != "" {
		shared, _ := readServers(b.Source.Project)
		own = append(own, shared...)
	}
	layers := b.layersOf(client)
	enabled := slices.DeleteFunc(slices.Clone(entries), func(c edit.Candidate) bool { return c.Disabled })
	for _, c := range enabled {
		message, fix := stale(c, stored.Entries, own)
		broken := message != "" && slices.ContainsFunc(stored.Entries, store.Connection{File: c.From, Keys: c.Keys}.Is)
		if message == "" {
			message, fix = doubled(c, enabled, own)
		}
		if message == "" {
			message, fix = ineffective(c, stored.Entries, layers)
		}
		if message != "" {
			message = fmt.Sprintf("%q in %s %s", c.Name, c.From, message)
			problems = append(problems, Problem{client, message, strings.ReplaceAll(fix, "CLIENT", client), broken})
		}
	}
	for _, r := range stored.Entries {
		asks := func(c edit.Candidate) bool { return slices.Contains(c.Args, r.Server) && c.Project == r.Project }
		if _, found := own.find(r.Server, r.Project); r.Client == client && found && !r.Kept && !slices.ContainsFunc(entries, asks) {
			message := fmt.Sprintf("%q in %s no longer uses the bridge's server %q", r.Name(), r.File, r.Server)
			fix := "`mcpbridge remove --scope user " + r.Server + "`"
			if r.Project != "" {
				fix = "`mcpbridge remove --scope local " + r.Server + "` in " + r.Project
			}
			problems = append(problems, Problem{Client: client, Message: message, Fix: "unless you use it elsewhere, run " + fix})
		}
	}
	return problems
}

func stale(c edit.Candidate, records []store.Connection, own servers) (message, fix string) {
	name, isStub := served(c.Entry)
	if !isStub {
		return "", ""
	}
	mendPath, mendServer := "correct its path", "add that server, or remove the entry"
	if at := slices.IndexFunc(records, store.Connection{File: c.From, Keys: c.Keys}.Is); at >= 0 {
		mendPath, mendServer = "run `mcpbridge connect CLIENT` again", "`mcpbridge disconnect CLIENT` puts the entry back"
		own, _ = readServers(records[at].Config)
	} else if len(c.Args) > len([]string{"mcp", name}) || c.Env["MCPBRIDGE_CONFIG"] != "" || c.Env["XDG_CONFIG_HOME"] != "" {
		name = "" // it may mean another config
	}
	if _, err := os.Stat(c.Command); err != nil && filepath.IsAbs(c.Command) {
		return "is stale: " + c.Command + " is gone", mendPath
	}
	if name != "" && !slices.ContainsFunc(own, func(s server) bool { return s.Name == name && !s.Disabled && overlap(s.project, c.Project) }) {
		return fmt.Sprintf("is stale: the bridge's server %q is gone or turned off", name), mendServer
	}
	return "", ""
}

// ineffective finds what was meant for a stub's server, and reaches only the bridge's command.
func ineffective(c edit.Candidate, records []store.Connection, layers layers) (message, fix string) {
	at := slices.IndexFunc(records, store.Connection{File: c.From, Keys: c.Keys}.Is)
	if _, isStub := served(c.Entry); !isStub || at < 0 {
		return "", ""
	}
	const again = "run `mcpbridge disconnect CLIENT`, and then `mcpbridge connect CLIENT`"
	if other := layers.over(c); other != "" {
		return "goes through the bridge, so the entry in " + other + " no longer changes its server", again
	}
	own, _ := readServers(records[at].Config)
	moved, _ := own.find(records[at].Server, records[at].Project)
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		isOurs := name == "CLAUDE_PROJECT_DIR" || bytes.Contains(records[at].Stub, rawjson.String(name))
		if !isOurs && !slices.Contains(moved.Named(), name) {
			return "has a new variable, " + name + ", which its server does not get", again
		}
	}
	return "", ""
}

// doubled looks for another entry by which the client gets the same server through the bridge.
func doubled(c edit.Candidate, entries []edit.Candidate, own servers) (message, fix string) {
	name, isStub := served(c.Entry)
	for _, s := range own {
		same := isStub && s.Name == name || !isStub && s.Command == c.Command && s.URL == c.URL && slices.Equal(s.Args, c.Args)
		if !same || s.Disabled || !overlap(s.project, c.Project) {
			continue
		}
		for _, other := range entries {
			asked, through := served(other.Entry)
			all := asked == "" && (!slices.Contains(other.Args, "--server") || slices.Contains(other.Args, s.Name))
			if through && other.Name != c.Name && overlap(other.Project, c.Project) && (all || asked == s.Name && !isStub) {
				return fmt.Sprintf("is doubled: the client also gets that server through %q", other.Name), "remove one of the two"
			}
		}
	}
	return "", ""
}
