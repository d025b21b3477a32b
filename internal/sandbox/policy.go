// Package sandbox confines a child process on Linux: its files by Landlock, its
// system calls by seccomp, and its network by a namespace behind a filtering proxy.
//
// Start with [Start], which takes a child that proc.Command has prepared. It
// fails closed: what this machine cannot enforce is an error, and nothing runs.
package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/advice"
)

// A Policy says what a server may reach beside the system's files, its own
// program and its private folders. The zero value adds nothing. The keys are VS Code's.
type Policy struct {
	Filesystem Filesystem `json:"filesystem,omitzero"`
	Network    Network    `json:"network,omitzero"`

	targets map[string]string // of the allowed paths; see [Policy.Pin]
}

// Pin notes where the allowed paths lead now. [Policy.Check] then refuses one that
// leads elsewhere, as it does when a pull puts a link in place of a folder.
func (p *Policy) Pin() {
	p.targets = make(map[string]string)
	for _, path := range slices.Concat(p.Filesystem.AllowRead, p.Filesystem.AllowWrite) {
		p.targets[path] = resolve(path).path
	}
}

// Filesystem has absolute paths of files and folders. What may be written may also be read.
type Filesystem struct {
	AllowRead  []string `json:"allowRead,omitempty"`
	AllowWrite []string `json:"allowWrite,omitempty"`
	DenyRead   []string `json:"denyRead,omitempty"`
	DenyWrite  []string `json:"denyWrite,omitempty"`
}

// Network has hosts such as "example.com", "*.example.com" or "127.0.0.1:8080". A denial wins.
type Network struct {
	AllowedDomains []string `json:"allowedDomains,omitempty"`
	DeniedDomains  []string `json:"deniedDomains,omitempty"`
}

// A List is one of a policy's, under its key.
type List struct {
	Key   string
	Items *[]string
}

// Paths returns the lists of paths.
func (p *Policy) Paths() []List {
	f := &p.Filesystem
	return []List{
		{"allowRead", &f.AllowRead},
		{"allowWrite", &f.AllowWrite},
		{"denyRead", &f.DenyRead},
		{"denyWrite", &f.DenyWrite},
	}
}

// Lists returns all of the lists.
func (p *Policy) Lists() []List {
	n := &p.Network
	return append(p.Paths(), List{"allowedDomains", &n.AllowedDomains}, List{"deniedDomains", &n.DeniedDomains})
}

// Clone returns a copy whose lists can be changed. That of nil is nil.
func (p *Policy) Clone() *Policy {
	if p == nil {
		return nil
	}
	clone := *p
	for _, list := range clone.Lists() {
		*list.Items = slices.Clone(*list.Items)
	}
	return &clone
}

// Check reports an item that cannot be enforced as it is written.
func (p *Policy) Check() error {
	for _, list := range p.Paths() {
		for _, path := range *list.Items {
			if _, err := os.Lstat(path); err != nil && strings.ContainsAny(path, "*?[") {
				return fmt.Errorf("sandbox: %s has the pattern %q, and the kernel takes only paths; "+
					"name each file or folder", list.Key, path)
			}
			if before, pinned := p.targets[path]; pinned && before != resolve(path).path {
				return fmt.Errorf("sandbox: %s has %q, which now leads to %s; if that is meant, %s", list.Key, path,
					resolve(path).path, advice.Pick("run `mcpbridge restart`", "load the config again"))
			}
			if !filepath.IsAbs(path) {
				return fmt.Errorf("sandbox: %s has %q, which is not an absolute path", list.Key, path)
			}
		}
	}
	_, err := newFilter(p.Network)
	return err
}

// Narrowed returns p with the denials of ceiling. It fails if p allows what ceiling does not.
func (p *Policy) Narrowed(ceiling *Policy) (*Policy, error) {
	ours, theirs := p.Filesystem, ceiling.Filesystem
	for _, path := range ours.AllowRead {
		if !permits(slices.Concat(theirs.AllowRead, theirs.AllowWrite), theirs.DenyRead, path) {
			return nil, fmt.Errorf("allowRead has %s", path)
		}
	}
	for _, path := range ours.AllowWrite {
		if !permits(theirs.AllowWrite, slices.Concat(theirs.DenyRead, theirs.DenyWrite), path) {
			return nil, fmt.Errorf("allowWrite has %s", path)
		}
	}
	for _, host := range p.Network.AllowedDomains {
		if !coveredBy(ceiling.Network.AllowedDomains, host) {
			return nil, fmt.Errorf("allowedDomains has %s", host)
		}
	}
	narrowed := p.Clone()
	narrowed.Filesystem.DenyRead = slices.Concat(ours.DenyRead, theirs.DenyRead)
	narrowed.Filesystem.DenyWrite = slices.Concat(ours.DenyWrite, theirs.DenyWrite)
	narrowed.Network.DeniedDomains = slices.Concat(p.Network.DeniedDomains, ceiling.Network.DeniedDomains)
	return narrowed, nil
}

// permits reports whether the nearest of the paths above path is an allowed one.
func permits(allowed, denied []string, path string) bool {
	nearest := func(folders []string) int {
		length := -1
		for _, folder := range folders {
			folder = resolve(folder).path
			if within(resolve(path).path, folder) {
				length = max(length, len(folder))
			}
		}
		return length
	}
	return nearest(allowed) > nearest(denied)
}
