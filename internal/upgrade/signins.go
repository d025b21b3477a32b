// Package upgrade carries stored state over from older releases, where that takes knowing the user's configs.
//
// Call [SignIns] before servers are started. It costs one look at the disk for each URL once there is nothing to do.
package upgrade

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Needed reports whether [SignIns] has work to do for a server.
func Needed(state store.Dir, server mcpclient.Config) bool {
	return mcpclient.SignInKey(server) != "" && server.Broken == nil && state.SignIns().HasVersion1(server.URL)
}

// SignIns gives each sign-in that is stored by URL alone to the one entry with
// that URL. If there are several, nothing says whose account it is, so it is deleted.
//
// The entries that count are servers, and those in the files that they came from,
// in the user's own config and in every trusted project, disabled ones included.
func SignIns(state store.Dir, servers []mcpclient.Config, files ...string) error {
	var failures []error
	for _, server := range servers {
		if !Needed(state, server) {
			continue
		}
		server.Project = "" // it becomes one that is from before projects had their own
		known := slices.Concat(files, []string{config.OwnFile()}, state.Trusts().Files())
		if err := migrate(state.SignIns(), server, allEntries(servers, known)); err != nil {
			failures = append(failures, fmt.Errorf("carry over the sign-in of server %q: %w", server.Name, err))
		}
	}
	return errors.Join(failures...)
}

func migrate(signIns store.SignIns, server mcpclient.Config, entries []mcpclient.Config) error {
	keys := []string{mcpclient.SignInKey(server)}
	for _, other := range entries {
		if competes(other, server) {
			keys = append(keys, mcpclient.SignInKey(other))
		}
	}
	if len(keys) == 1 {
		return signIns.MoveVersion1(server.URL, keys[0])
	}
	const why = "an earlier mcpbridge kept one for all entries with this URL, and each now has its own"
	return signIns.EndVersion1(server.URL, keys, why)
}

// competes reports whether other used server's sign-in, and now has a different one.
func competes(other, server mcpclient.Config) bool {
	key := mcpclient.SignInKey(other)
	if key == "" || other.URL != server.URL {
		return false
	}
	if other.Name != server.Name {
		return true
	}
	// With a variable in it, this may be server's own entry before it was expanded.
	return key != mcpclient.SignInKey(server) && !strings.Contains(key, "$")
}

// allEntries leaves the variables in files as they are, since their values belong to other shells.
func allEntries(servers []mcpclient.Config, files []string) []mcpclient.Config {
	var all []mcpclient.Config
	for _, server := range servers {
		server.Project = ""
		all = append(all, server)
	}
	for _, path := range files {
		for _, entry := range entriesIn(path) {
			all = append(all, mcpclient.Config{
				Name:    entry.Name,
				URL:     entry.URL,
				Headers: entry.Headers,
				OAuth:   entry.OAuth,
			})
		}
	}
	return all
}

// entriesIn finds none in a file that is gone or broken.
func entriesIn(path string) []config.Entry {
	file, err := config.Read(path)
	if err != nil {
		return nil
	}
	return file.Entries()
}
