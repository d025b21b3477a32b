package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Landlock only allows. So a denied path inside an allowed folder, a hole, is
// covered by a mount. Where that cannot be, a folder that is only read is allowed entry by entry.

// A grant lets a file be used, or all that is in a folder.
type grant struct {
	Path   string `json:"path"`
	Access access `json:"access"`
}

type access int

const (
	mayList access = iota // the names in it, and below it
	mayRead
	mayWrite
)

// A hole is a path that may not be written and, if it is Hidden, not be read.
type hole struct {
	Path   string `json:"path"`
	Hidden bool   `json:"hidden"`

	rule string // for messages
	way  resolved
}

// A layout is what a confined process can do with files. Its paths have no links in them.
type layout struct {
	Grants []grant `json:"grants"`
	// Holes get mounts, the outermost first.
	Holes []hole `json:"holes"`
	// Pins are the folders above a hole that could be renamed, and so leave room for another in its place.
	Pins []string `json:"pins"`
	// Links are those on the way to the grants.
	Links []string `json:"links"`

	// mounted are the paths that the user has named and that get a mount, which stays with what is there at the start.
	mounted []string
}

// A planner makes a layout.
type planner struct {
	layout
	canMount bool
	home     string
	private  string // the server's own folder, which lies inside a protected one

	holes    []hole
	writable []string
}

// plan lays out a policy. protected are the bridge's own paths, and needed what the program cannot run without.
func (p *planner) plan(rules Filesystem, protected, needed []string) (layout, error) {
	p.writable = []string{p.private}
	for _, path := range rules.AllowWrite {
		p.writable = append(p.writable, resolve(path).path)
	}
	p.addHoles("the bridge's own", protected, true)
	own := slices.Clone(p.holes)
	p.addHoles("denyRead", rules.DenyRead, true)
	p.addHoles("denyWrite", rules.DenyWrite, false)

	for _, path := range rules.AllowWrite {
		if err := p.allowNamed("allowWrite", path, mayWrite, own); err != nil {
			return layout{}, err
		}
	}
	for _, path := range rules.AllowRead {
		if err := p.allowNamed("allowRead", path, mayRead, own); err != nil {
			return layout{}, err
		}
	}
	for _, path := range slices.Concat(systemPaths, needed) {
		p.allowNeeded(path)
	}
	for _, path := range append(slices.Clone(devices), p.private) {
		p.Grants = append(p.Grants, grant{Path: path, Access: mayWrite})
	}
	slices.SortFunc(p.Holes, func(a, b hole) int { return strings.Compare(a.Path, b.Path) })
	slices.Sort(p.Pins)
	p.Pins = slices.Compact(p.Pins)
	return p.layout, nil
}

func (p *planner) addHoles(rule string, paths []string, hidden bool) {
	for _, path := range paths {
		way := resolve(path)
		p.holes = append(p.holes, hole{Path: way.path, Hidden: hidden, rule: rule + " " + path, way: way})
	}
}

// allowNamed allows a path of the policy. A narrower allowRead holds inside a denyRead, as in VS Code.
func (p *planner) allowNamed(key, path string, may access, own []hole) error {
	way := resolve(path)
	if way.linkIn(p.writable) != "" {
		return fmt.Errorf("%s %s goes through a link that the server could change; name %s", key, path, way.path)
	}
	for _, h := range own {
		if within(way.path, h.Path) {
			return fmt.Errorf("%s %s would open %s; remove it", key, path, h.rule)
		}
	}
	for _, h := range p.holes {
		if h.Hidden && way.path == h.Path || !h.Hidden && may == mayWrite && within(way.path, h.Path) {
			return fmt.Errorf("%s %s contradicts %s; remove one of them", key, path, h.rule)
		}
		if link := h.way.linkIn([]string{way.path}); link != "" && may == mayWrite {
			return fmt.Errorf("%s cannot be enforced: the server could replace the link %s, since %s has %s; allow less",
				h.rule, link, key, path)
		}
	}
	if may == mayWrite && !exists(way.path) {
		return fmt.Errorf("%s %s does not exist; make it first, or allow the folder that it is to be in", key, path)
	}
	p.Links = append(p.Links, way.links...)
	if p.canMount && way.path != "/" && exists(way.path) && !withinAny(filepath.Dir(way.path), p.writable) {
		p.mounted = append(p.mounted, way.path)
	}
	if err := p.allow(way.path, may); err != nil {
		return fmt.Errorf("%w, since %s has %s; allow only the folders beside it", err, key, path)
	}
	return nil
}

// allowNeeded allows reading a path that the user has not named, unless that is denied or the server could have chosen it.
func (p *planner) allowNeeded(path string) {
	way := resolve(path)
	denied := func(h hole) bool { return h.Hidden && within(way.path, h.Path) && !within(p.home, h.Path) }
	if slices.ContainsFunc(p.holes, denied) {
		return
	}
	p.Links = append(p.Links, way.links...)
	switch {
	case way.linkIn(p.writable) != "":
	case within(p.home, way.path):
		p.allowAround(way.path, append(p.holesIn(way.path, mayRead), hole{Path: p.home}))
	default:
		_ = p.allow(way.path, mayRead) // which can always be done
	}
}

func (p *planner) holesIn(folder string, may access) []hole {
	return slices.DeleteFunc(slices.Clone(p.holes), func(h hole) bool {
		return !within(h.Path, folder) || !h.Hidden && may != mayWrite
	})
}

func (p *planner) allow(path string, may access) error {
	holes := p.holesIn(path, may)
	unmountable := slices.IndexFunc(holes, func(h hole) bool { return !p.canMount || !exists(h.Path) })
	switch {
	case unmountable < 0:
		p.Grants = append(p.Grants, grant{Path: path, Access: may})
		p.cover(holes)
	case may == mayRead:
		p.allowAround(path, holes)
		// The right to list a folder reaches into those below it, so these must be covered.
		folders := slices.DeleteFunc(holes, func(h hole) bool { return !isDir(h.Path) })
		if p.canMount || len(folders) == 0 {
			p.Grants = append(p.Grants, grant{Path: path, Access: mayList})
			p.cover(folders)
		}
	case p.canMount:
		return fmt.Errorf("%s cannot be enforced before that path exists", holes[unmountable].rule)
	default:
		return fmt.Errorf("%s cannot be enforced without user namespaces, which this machine does not allow", holes[0].rule)
	}
	return nil
}

// cover has holes mounted over.
func (p *planner) cover(holes []hole) {
	for _, h := range holes {
		if !slices.ContainsFunc(p.Holes, func(known hole) bool { return known.Path == h.Path && known.Hidden == h.Hidden }) {
			p.Holes = append(p.Holes, h)
			p.mounted = append(p.mounted, h.Path)
		}
		for folder := filepath.Dir(h.Path); folder != "/" && withinAny(filepath.Dir(folder), p.writable); folder = filepath.Dir(folder) {
			p.Pins = append(p.Pins, folder)
		}
	}
}

// allowAround allows reading what a folder has now, but for the holes.
func (p *planner) allowAround(path string, holes []hole) {
	switch {
	case slices.ContainsFunc(holes, func(h hole) bool { return h.Path == path }):
	case !slices.ContainsFunc(holes, func(h hole) bool { return within(h.Path, path) }):
		p.Grants = append(p.Grants, grant{Path: path, Access: mayRead})
	default:
		entries, _ := os.ReadDir(path) // what cannot be listed stays shut
		for _, entry := range entries {
			if entry.Type()&fs.ModeSymlink == 0 {
				p.allowAround(filepath.Join(path, entry.Name()), holes)
			}
		}
	}
}
