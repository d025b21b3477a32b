package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/workspace"
)

// A projectFile is a project's file as it is now, and as it was last trusted.
type projectFile struct {
	path  string
	trust store.Trust
	// file is nil if it is gone or broken, and fault says which.
	file    *File
	fault   error
	present store.Restrictions
	trusted bool // with its present content
}

// addProjects adds the nearest project's file if that is trusted, and the restrictions of it and of all above it,
// which need no trust. It returns the names under which the user's own servers are hidden.
func (l *loader) addProjects() (hidden []string, err error) {
	projects, err := l.readProjects()
	if err != nil || len(projects) == 0 {
		return nil, err
	}
	nearest := projects[0]
	var defined []string
	for _, p := range slices.Backward(projects) {
		switch {
		case !p.trusted:
			l.withhold(p)
		case p == nearest:
			err = l.add(p.file, p.place())
			defined = p.present.Hides
		default:
			err = l.addHooks(p.file, p.place())
		}
		if err != nil {
			return nil, err
		}
	}
	for _, p := range projects {
		if p != nearest || !p.trusted {
			l.restrict(p.path, p.present)
		}
		if p.trusted {
			l.noteIncomplete(p)
		} else {
			l.restrict(p.path, p.trust.Restrictions)
		}
		if !p.trusted || !nearest.trusted {
			hidden = lists.Distinct(hidden, p.present.Hides, p.trust.Restrictions.Hides)
		}
		if len(l.entries) == 0 && len(p.trust.Restrictions.Hides) > 0 && !nearest.trusted {
			hidden = append(hidden, workspace.Name) // it stands in only where there were no servers
		}
	}
	return slices.DeleteFunc(hidden, func(name string) bool { return slices.Contains(defined, name) }), nil
}

func (p *projectFile) place() place {
	at := placeOf(p.file)
	at.trust = &p.trust
	return at
}

// readProjects returns the source's project file and those above it, the nearest first.
func (l *loader) readProjects() (projects []*projectFile, err error) {
	if l.source.Project == "" {
		return nil, nil
	}
	files := l.resolver.files
	files.Watch(l.resolver.state.TrustFile())
	trusts, err := l.resolver.state.ReadTrusts()
	if err != nil {
		return nil, err
	}
	for path := range projectPaths(filepath.Dir(l.source.Project)) {
		p := &projectFile{path: path, trust: trusts[path]}
		if path != l.source.Project && p.trust.Digest == "" && !files.present(path) {
			continue
		}
		p.read(files)
		switch {
		case p.fault == nil || !p.trust.Restrictions.IsZero():
			projects = append(projects, p)
		case !errors.Is(p.fault, fs.ErrNotExist): // nothing is known of what it restricts
			return nil, p.fault
		}
	}
	return projects, nil
}

func (p *projectFile) read(files *Files) {
	file, err := files.config(p.path, false)
	if err == nil {
		p.present, err = file.Restrictions()
	}
	if p.fault = err; err == nil {
		p.file = file
		p.trusted = p.trust.Covers(file.Reviewed())
	}
}

// withhold says why a file is not in force. If it was trusted before, no call goes on without its hooks.
func (l *loader) withhold(p *projectFile) {
	command := "`mcpbridge trust`"
	if p.path != l.source.Project {
		command += " in " + filepath.Dir(p.path)
	}
	notice := fmt.Sprintf("%s was skipped, as its present content is not trusted (servers: %s); review it with %s",
		p.path, cmp.Or(strings.Join(p.present.Hides, ", "), "none"), command)
	if errors.Is(p.fault, fs.ErrNotExist) {
		notice = fmt.Sprintf("%s is gone, and its last trusted restrictions hold; put it back, or accept that with %s",
			p.path, command)
	} else if p.fault != nil {
		notice = fmt.Sprintf("%v; it was skipped, and its last trusted restrictions hold until %s accepts a correction",
			p.fault, command)
	}
	l.notice("%s", notice)
	if p.file != nil {
		for _, entry := range p.file.Entries() {
			l.setAside(placedEntry{Entry: entry, place: p.place()}, Untrusted, "review its file with "+command)
		}
	}

	if p.trust.Restrictions.Hooks || p.trust.Digest != "" && p.present.Hooks {
		const why = "no call runs without the hooks of %s, which is not as it was trusted; review that with %s"
		spec := hooks.Spec{Command: p.path, Withheld: fmt.Sprintf(why, p.path, command)}
		l.Hooks = append(l.Hooks, func(env *environ.Environment) (hooks.Spec, *environ.Reading) {
			return spec, env.Read()
		})
	}
}

// noteIncomplete keeps what [Config.Remember] is to store.
func (l *loader) noteIncomplete(p *projectFile) {
	complete, err := p.file.Trusted(p.trust)
	if err == nil && !complete.Equal(p.trust) && len(unreadable(p.trust.Beside)) == 0 {
		l.incomplete[p.path] = complete
	}
}
