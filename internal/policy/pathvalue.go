package policy

import (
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
	// Folders returns where the server may take a relative path to start. There are none for a remote one.
	Folders func() []string
	// Follow returns where the links of an absolute path lead. It is not sure if that depends on who follows them.
	Follow func(path string) (targets []string, sure bool)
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

const (
	longestPath = 4096
	longestName = 255
)

func (v *value) path() *pathReadings {
	if v.asPath != nil {
		return v.asPath
	}
	v.args.usedDisk = true
	v.asPath = new(pathReadings)
	if endsInLongName(v.raw) {
		v.asPath.doubtful = true
		return v.asPath
	}
	v.asPath.read(v.text(), v.args)
	if bare := strings.Trim(v.trimmed(), `"'`); len(bare) != len(v.text()) { // as some servers have it
		v.asPath.read(bare, v.args)
	}
	return v.asPath
}

// endsInLongName spares most long texts their decoding. Only a file: URL, or a path with
// something to trim, can end so and still name a file.
func endsInLongName(raw []byte) bool {
	const longestEscape = len(`\u0000`)
	if len(raw) < longestPath*longestEscape {
		return false
	}
	start, end := strings.ToLower(string(raw[:64])), string(raw[len(raw)-longestName*longestEscape-2:])
	isPlain := !strings.Contains(start, "file") && !strings.Contains(start+end, `\u`)
	return isPlain && !strings.Contains(end, "/") && len(strings.Trim(end, ` "'\tnrf`)) > len(end)/2
}

func (r *pathReadings) read(text string, args *arguments) {
	text, _, cut := strings.Cut(text, "\x00")
	r.doubtful = r.doubtful || cut
	if scheme, _, found := strings.Cut(text[:min(len(text), longestScheme)], ":/"); found && isScheme(scheme) {
		u, err := url.Parse(text)
		isFile := err == nil && u.Scheme == "file"
		r.elusive = r.elusive || err != nil && strings.EqualFold(scheme, "file")
		r.doubtful = r.doubtful || !isFile || u.Host != "" && u.Host != "localhost"
		if isFile {
			text = u.Path
		}
	}
	if text == "~" || strings.HasPrefix(text, "~/") {
		text = args.place.Home + text[1:]
	}
	if len(text) > longestPath && len(path.Clean(text)) > longestPath {
		r.doubtful = true
		return
	}
	if path.IsAbs(text) {
		r.follow(text, args.place)
		return
	}
	r.doubtful = r.doubtful || strings.HasPrefix(text, "~") // another user's home
	if args.folders() == nil {
		r.unplaced = true
		r.doubtful = r.doubtful || climbs(text)
		r.add(path.Clean("/" + text))
	}
	for _, folder := range args.folders() {
		r.follow(folder+"/"+text, args.place)
	}
}

// follow adds an absolute path before and after its links. A server may take out ".." before it follows them, or not.
func (r *pathReadings) follow(written string, place *Place) {
	clean := path.Clean(written)
	r.add(clean)
	spellings := []string{clean}
	if strings.Contains(written, "..") && len(written) <= longestPath {
		spellings = append(spellings, written)
	}
	if !isASCII(clean) { // a server may find a link by another form of its name
		spellings = append(spellings, norm.NFC.String(clean), norm.NFD.String(clean))
	}
	for _, spelling := range spellings {
		targets, sure := place.Follow(spelling)
		r.elusive = r.elusive || !sure
		for _, target := range targets {
			if target != spelling {
				r.add(target)
			}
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
		if !slices.Contains(folderKeys, strings.ToLower(m.Key)) {
			continue
		}
		switch folder := rawjson.Text(m.Value); {
		case folder == "~" || strings.HasPrefix(folder, "~/"):
			a.bases = append(a.bases, a.place.Home+folder[1:])
		case path.IsAbs(folder):
			a.bases = append(a.bases, folder)
		default:
			for _, base := range a.place.Folders() {
				a.bases = append(a.bases, base+"/"+folder)
			}
		}
	}
	return a.bases
}
