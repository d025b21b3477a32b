// Package clients moves other MCP clients' servers into the bridge and back, by editing those clients' files.
//
// Start with [Bridge.Connect] and [Bridge.Disconnect], which return plans. A stub is the entry `mcpbridge mcp NAME`
// that a client has in place of a server.
package clients

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/edit"
	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// A Bridge is the installation that clients are connected to.
type Bridge struct {
	// Program is the binary's absolute path, and Socket that of a private daemon's, or "".
	Program, Socket string
	Source          config.Source
	State           store.Dir
}

// A Step is what a plan does with one of a client's entries, or with a whole file if it has no name.
type Step struct {
	Name string `json:"name"`
	File string `json:"file"`
	// Project is the one folder that the entry is for, or "".
	Project string `json:"project,omitzero"`
	// Server is its name in the bridge, and Runs what that starts.
	Server string `json:"server,omitzero"`
	Runs   string `json:"runs,omitzero"`
	// Skip says why it is left as it is. Note is what else the user must know.
	Skip string `json:"skip,omitzero"`
	Note string `json:"note,omitzero"`
}

// files returns the client's configs that exist: the user's, and those of the caller's project.
func (b Bridge) files(client string) (paths []string) {
	all := edit.Clients()
	found := all[slices.IndexFunc(all, func(c foreign.Client) bool { return c.Name == client })]
	paths = slices.Clone(found.User)
	for _, name := range found.Project {
		if !b.Source.Unchosen {
			paths = append(paths, filepath.Join(b.Source.ProjectFolder(), name), filepath.Join(b.Source.Dir, name))
		}
	}
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		info, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0
	})
}

// committed reports whether others get the file from a repository.
func committed(path string) bool {
	if filepath.Base(path) == config.ProjectFile {
		return true
	}
	dir, name := filepath.Split(config.Resolved(path))
	git := exec.CommandContext(context.Background(), "git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "--", name)
	git.Dir = dir
	if listed, err := git.Output(); err == nil {
		return len(listed) > 0
	}
	for ; dir != "/"; dir = filepath.Dir(dir) { // git cannot tell, so any file of a repository may be
		if _, err := os.Stat(filepath.Join(dir, ".git", "index")); err == nil {
			return true
		}
	}
	return false
}

// A server is an entry of the bridge's own config.
type server struct {
	config.Entry
	target edit.Target
	// project is the folder that it is for, or "".
	project string
}

type servers []server

func readServers(path string) (all servers, err error) {
	file, err := config.Read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, config.ErrEmpty) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, entry := range file.Entries() {
		all = append(all, server{Entry: entry, target: edit.Target{Path: path}})
	}
	projects, err := file.PrivateProjects()
	for _, p := range projects {
		for _, entry := range p.Entries() {
			all = append(all, server{entry, edit.Target{Path: path, Project: p.Key}, config.Resolved(p.Folder)})
		}
	}
	return all, err
}

func (all servers) find(name, project string) (server, bool) {
	if at := slices.IndexFunc(all, func(s server) bool { return s.Name == name && s.project == project }); at >= 0 {
		return all[at], true
	}
	return server{}, false
}

// IsConnected reports whether a client asks for the server of that name in the config at path.
func IsConnected(path, name string) bool {
	all, _ := readServers(path) // loading it reports a fault
	return slices.ContainsFunc(all, func(s server) bool { return s.Name == name && s.Connected })
}

// overlap reports whether some directory has the servers of both projects. "" is all of them.
func overlap(a, b string) bool {
	down, _ := filepath.Rel(a, b)
	up, _ := filepath.Rel(b, a)
	return a == "" || b == "" || filepath.IsLocal(down) || filepath.IsLocal(up)
}

// served returns the server that a stub asks for, or "" if it asks for several.
func served(e config.Entry) (name string, isStub bool) {
	at := slices.Index(e.Args, "mcp")
	if at < 0 || !config.IsBridge(e.Command, "/") {
		return "", false
	}
	if rest := e.Args[at+1:]; len(rest) > 0 && rest[0] != "" && rest[0][0] != '-' {
		return rest[0], true
	}
	return "", true
}
