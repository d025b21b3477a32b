package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A planner makes a layout.
type planner struct {
	layout
	canMount bool
	home     string
	private  []string // the server's own folders, which lie inside a protected one

	holes    []hole
	own      []hole // those of them that are the bridge's
	writable []string
}

// plan lays out a policy. protected are the bridge's own paths, and needed what the program cannot run without.
func (p *planner) plan(rules Filesystem, protected, needed []string) (layout, error) {
	for _, path := range rules.AllowWrite {
		p.Writable = append(p.Writable, resolve(path).path)
	}
	p.writable = slices.Concat(p.private, p.Writable)
	p.addHoles("the bridge's own", protected, true)
	p.own = slices.Clone(p.holes)
	p.addHoles("denyRead", rules.DenyRead, true)
	p.addHoles("denyWrite", rules.DenyWrite, false)

	for _, path := range rules.AllowWrite {
		if err := p.allowNamed("allowWrite", path, mayWrite); err != nil {
			return layout{}, err
		}
	}
	for _, path := range rules.AllowRead {
		if err := p.allowNamed("allowRead", path, mayRead); err != nil {
			return layout{}, err
		}
	}
	for _, path := range slices.Concat(systemPaths, needed) {
		p.allowNeeded(path)
	}
	for _, path := range slices.Concat(devices, p.private) {
		p.Grants = append(p.Grants, grant{Path: resolve(path).path, Access: mayWrite, Sockets: true})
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
func (p *planner) allowNamed(key, path string, may access) error {
	way := resolve(path)
	if way.linkIn(p.writable) != "" {
		return fmt.Errorf("%s %s goes through a link that the server could change; name %s", key, path, way.path)
	}
	for _, h := range p.own {
		if within(way.path, h.Path) {
			return fmt.Errorf("%s %s would open %s; remove it", key, path, h.rule)
		}
	}
	for _, h := range p.holes {
		if h.Hidden && way.path == h.Path || !h.Hidden && may == mayWrite && within(way.path, h.Path) {
			return fmt.Errorf("%s %s contradicts %s; remove one of them", key, path, h.rule)
		}
		if within(h.Path, way.path) && (h.Hidden || may == mayWrite) && hasOtherNames(h.Path) {
			return fmt.Errorf("%s cannot be enforced: that file has hard links, and %s has %s; "+
				"make it a copy of its own", h.rule, key, path)
		}
		if link := h.way.linkIn([]string{way.path}); link != "" && may == mayWrite {
			return fmt.Errorf("%s cannot be enforced: the server could replace the link %s, since %s has %s; "+
				"allow less", h.rule, link, key, path)
		}
	}
	if may == mayWrite && !exists(way.path) {
		return fmt.Errorf("%s %s does not exist; make it first, or allow the folder that it is to be in", key, path)
	}
	p.Links = append(p.Links, way.links...)
	if p.canMount && way.path != "/" && exists(way.path) && !p.mayRename(way.path) {
		p.watched = append(p.watched, way.path)
	}
	if err := p.allow(way.path, may); err != nil {
		return fmt.Errorf("%w, since %s has %s; allow only the folders beside it", err, key, path)
	}
	return nil
}

// allowNeeded allows reading a path that the user has not named, unless that is denied
// or the server could have chosen it.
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
		folders := slices.DeleteFunc(slices.Clone(holes), func(h hole) bool { return !isDir(h.Path) })
		if p.canMount || len(folders) == 0 {
			p.Grants = append(p.Grants, grant{Path: path, Access: mayList})
			p.cover(folders)
			p.watchMissing(holes)
		}
	case p.canMount:
		return fmt.Errorf("%s cannot be enforced before that path exists", holes[unmountable].rule)
	default:
		return fmt.Errorf("%s cannot be enforced without user namespaces, which this machine does not allow",
			holes[0].rule)
	}
	return nil
}

// cover has holes mounted over.
func (p *planner) cover(holes []hole) {
	for _, h := range holes {
		same := func(known hole) bool { return known.Path == h.Path && known.Hidden == h.Hidden }
		if slices.ContainsFunc(p.Holes, same) {
			continue
		}
		p.Holes = append(p.Holes, h)
		// The bridge often replaces files in its own folders, which have no way in.
		if !slices.ContainsFunc(p.own, func(own hole) bool { return own.Path != h.Path && within(h.Path, own.Path) }) {
			p.watched = append(p.watched, h.Path)
		}
		for folder := filepath.Dir(h.Path); p.mayRename(folder); folder = filepath.Dir(folder) {
			p.Pins = append(p.Pins, folder)
		}
	}
}

func (p *planner) mayRename(path string) bool {
	return path != "/" && withinAny(filepath.Dir(path), p.writable)
}

// watchMissing is for holes that may yet become folders, whose names could then be listed.
func (p *planner) watchMissing(holes []hole) {
	for _, h := range holes {
		if !exists(h.Path) {
			p.watched = append(p.watched, h.Path)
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
