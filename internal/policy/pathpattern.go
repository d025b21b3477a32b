package policy

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"
)

// A pathPattern is a fixed folder, and a glob for what lies below that.
type pathPattern struct {
	text string
	// folder starts with "/", "~" or ".". It is "" for a pattern that starts with **/.
	folder       string
	glob, folded pathGlob
	placed       atomic.Pointer[placedFolder]
}

// A placedFolder is a pattern's folder for one caller, before and after its links. The root is "".
type placedFolder struct {
	home, project string
	epoch         int64
	paths, folded []string
}

// parsePath takes a pattern that ends in a slash for all that is in the folder. So it does
// with a restriction that has no wildcard.
func parsePath(text string, permits bool) (pattern, error) {
	whole := text
	if strings.HasSuffix(text, "/") || !permits && indexUnescaped(text, wildcards) < 0 {
		whole = strings.TrimSuffix(text, "/") + "/**"
	}
	fixed := whole
	if wildcard := indexUnescaped(whole, wildcards); wildcard >= 0 {
		fixed = whole[:wildcard]
	}
	end := strings.LastIndex(fixed, "/") + 1
	glob := whole[end:]
	if !doublestar.ValidatePattern(glob) || climbs(glob) {
		return nil, fmt.Errorf(`%q is no valid pattern of paths; close each [ and {, `+
			"and have no .. after a wildcard", text)
	}
	glob = path.Clean(glob)
	return &pathPattern{text: text, folder: unescape(whole[:end]), glob: newGlob(glob), folded: newGlob(fold(glob))}, nil
}

const wildcards = "*?[{"

// A pathGlob matches relative paths. "" is the folder that they start in.
type pathGlob struct {
	pattern string
	// needed is text that every match has, which rules most paths out at once.
	needed string
}

func newGlob(pattern string) pathGlob {
	g := pathGlob{pattern: pattern}
	if strings.ContainsAny(pattern, `[{\`) {
		return g
	}
	for piece := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '*' || r == '?' || r == '/' }) {
		if len(piece) > len(g.needed) {
			g.needed = piece
		}
	}
	return g
}

func (g pathGlob) match(relative string) bool {
	if g.pattern == "**" || relative == "" {
		return g.pattern == "**"
	}
	return strings.Contains(relative, g.needed) && doublestar.MatchUnvalidated(g.pattern, relative)
}

// matchIn reports whether an absolute path is a match below one of the folders.
func (g pathGlob) matchIn(folders []string, absolute string) bool {
	for _, folder := range folders {
		below, inside := strings.CutPrefix(absolute, folder)
		if inside && (below == "" || below[0] == '/') && g.match(strings.TrimPrefix(below, "/")) {
			return true
		}
	}
	return false
}

var anywhere = &placedFolder{paths: []string{""}, folded: []string{""}}

func (p *pathPattern) place(at *Place) *placedFolder {
	if p.folder == "" {
		return anywhere
	}
	known := p.placed.Load()
	if known != nil && known.epoch == at.Epoch && known.home == at.Home && known.project == at.Project {
		return known
	}
	folder := p.folder
	switch folder[0] {
	case '~':
		folder = at.Home + folder[1:]
	case '.':
		folder = cmp.Or(at.Project, at.Home) + folder[1:]
	}
	placed := &placedFolder{home: at.Home, project: at.Project, epoch: at.Epoch}
	targets, _ := at.Follow("/", path.Clean(folder))
	for _, spelling := range slices.Compact(append([]string{path.Clean(folder)}, targets...)) {
		spelling = strings.TrimSuffix(spelling, "/")
		placed.paths = append(placed.paths, spelling)
		placed.folded = append(placed.folded, fold(spelling))
	}
	p.placed.Store(placed)
	return placed
}

func (p *pathPattern) surely(v *value) bool {
	readings, at := v.path(), v.args.place
	homeless := strings.HasPrefix(p.folder, ".") && at.Project == ""
	if p.inDoubt(readings) || readings.elusive || homeless {
		return false
	}
	folders := p.place(at).paths
	for _, reading := range readings.paths {
		if !p.glob.matchIn(folders, reading) {
			return false
		}
	}
	return !smuggles(v.text(), p.text)
}

func (p *pathPattern) maybe(v *value) bool {
	readings := v.path()
	if readings.elusive || v.named && p.inDoubt(readings) {
		return true
	}
	if len(readings.folded) == 0 {
		return false
	}
	folders := append(slices.Clip(p.place(v.args.place).folded), p.belowServer(v.args)...)
	for _, reading := range readings.folded {
		if p.folded.matchIn(folders, reading) {
			return true
		}
	}
	return false
}

// belowServer returns the other folders that a pattern's ./ may have been meant for. A server on "." that was
// started in a subfolder of the project works there, and a restriction must not miss that.
func (p *pathPattern) belowServer(args *arguments) (folded []string) {
	project := args.place.Project
	if !strings.HasPrefix(p.folder, ".") || project == "" {
		return nil
	}
	for _, folder := range args.folders() {
		if strings.HasPrefix(folder, project+"/") {
			folded = append(folded, fold(path.Join(folder, p.folder)))
		}
	}
	return folded
}

func (p *pathPattern) inDoubt(r *pathReadings) bool {
	return r.doubtful || r.unplaced && p.folder != ""
}
