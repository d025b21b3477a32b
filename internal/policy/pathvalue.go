package policy

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Place is what the paths of a call are read against.
type Place struct {
	// Home is where ~ leads, and Project where a pattern's ./ does. That is "" for a caller who has none.
	Home, Project string
	// Folders returns where the server may take a relative path to start, after their links. A remote one has none.
	Folders func() []string
	// Follow returns where the links of a path lead, from a folder that has none.
	// It is not sure if that depends on who follows them.
	Follow func(folder, path string) (targets []string, sure bool)
	// Epoch changes when the links in the folders of patterns are to be followed again.
	Epoch int64
}

// pathReadings are the absolute paths that a value may stand for.
type pathReadings struct {
	paths, folded []string
	// unplaced is set if it is relative, and where it starts is not known. The paths then start at the root.
	unplaced bool
	// doubtful is set if it may be no path, or another than these. elusive is set if it is one, and may be any.
	doubtful, elusive bool
}

const longestPath = 4096

func (v *value) path() *pathReadings {
	if v.asPath != nil {
		return v.asPath
	}
	v.args.usedDisk = true
	v.asPath = new(pathReadings)
	if v.isTooLong() {
		v.asPath.doubtful = true
		return v.asPath
	}
	v.asPath.read(v.text(), v)
	if bare := strings.Trim(v.trimmed(), `"'`); len(bare) != len(v.text()) { // as some servers have it
		v.asPath.read(bare, v)
	}
	return v.asPath
}

// isTooLong spares most long texts their decoding, as their end alone is more than a path can have.
func (v *value) isTooLong() bool {
	if !v.cannotBegin(len("file:"), isFileURL) {
		return false
	}
	end := v.piece(len(v.raw)-longestPath*3/2, len(v.raw)-1)
	return len(strings.Trim(path.Clean("/"+strings.TrimSpace(end)), `"'`)) > longestPath
}

func isFileURL(text string) bool {
	return len(text) > len("file:") && strings.EqualFold(text[:len("file:")], "file:")
}

func (r *pathReadings) read(text string, v *value) {
	text, _, cut := strings.Cut(text, "\x00")
	scheme, _, hasScheme := strings.Cut(text[:min(len(text), longestScheme)], "://")
	r.doubtful = r.doubtful || cut || hasScheme && isScheme(scheme) && !isFileURL(text)
	if isFileURL(text) {
		r.placeURL(text, v.args)
	}
	if isFileURL(text) && v.isURL { // under another key, a server may well take it for a relative path
		return
	}
	r.place(text, v.args)
}

func (r *pathReadings) placeURL(text string, args *arguments) {
	u, err := url.Parse(asBrowsersDo.Replace(text))
	if err != nil {
		r.doubtful = true
		r.elusive = r.elusive || strings.HasPrefix(text[len("file:"):], "/") && !strings.Contains(text, "\n")
		return
	}
	r.doubtful = r.doubtful || u.Host != "" && u.Host != "localhost"
	r.place(cmp.Or(u.Path, u.Opaque), args)
}

// place adds a path from each folder at which it may start.
func (r *pathReadings) place(text string, args *arguments) {
	if text == "~" || strings.HasPrefix(text, "~/") {
		text = args.place.Home + text[1:]
	}
	if len(text) > longestPath && len(path.Clean(text)) > longestPath {
		r.doubtful = true
		return
	}
	if path.IsAbs(text) {
		r.follow("/", text, args.place)
		return
	}
	r.doubtful = r.doubtful || strings.HasPrefix(text, "~") // another user's home
	if args.folders() == nil {
		r.unplaced = true
		r.doubtful = r.doubtful || climbs(text)
		r.add(path.Clean("/" + text))
	}
	for _, folder := range args.folders() {
		r.follow(folder, text, args.place)
	}
}

// follow adds a path before and after its links. A server may take out ".." before it follows them, or not.
func (r *pathReadings) follow(folder, written string, place *Place) {
	clean := path.Clean(written)
	r.add(path.Join(folder, clean))
	spellings := []string{clean}
	if strings.Contains(written, "..") && len(written) <= longestPath {
		spellings = append(spellings, written)
	}
	if !isASCII(clean) { // a server may find a link by another form of its name
		spellings = append(spellings, norm.NFC.String(clean), norm.NFD.String(clean))
	}
	for _, spelling := range spellings {
		targets, sure := place.Follow(folder, spelling)
		r.elusive = r.elusive || !sure
		if len(targets) == 1 && targets[0] == path.Join(folder, spelling) {
			continue
		}
		for _, target := range targets {
			r.add(target)
		}
	}
}

func (r *pathReadings) add(reading string) {
	if !slices.Contains(r.paths, reading) {
		r.paths = append(r.paths, reading)
		r.folded = append(r.folded, fold(reading))
	}
}

// folderKeys are the arguments by which a call says where its other paths start.
var folderKeys = strings.Fields("cwd workdir working_dir workingdir working_directory workingdirectory repo_path repopath")

// folders returns where a relative path of the call may start.
func (a *arguments) folders() []string {
	if a.bases != nil {
		return a.bases
	}
	a.bases = slices.Clip(a.place.Folders())
	for _, m := range a.members {
		if slices.Contains(folderKeys, strings.ToLower(m.Key)) {
			given := new(pathReadings)
			given.place(rawjson.Text(m.Value), &arguments{place: a.place})
			a.bases = append(a.bases, given.paths...)
		}
	}
	return a.bases
}
