package sandbox

// Landlock only allows. So a denied path inside an allowed folder, a hole, is
// covered by a mount. Where that cannot be, a folder that is only read is allowed entry by entry.

// A grant lets a file be used, or all that is in a folder.
type grant struct {
	Path   string
	Access access
	// Sockets may be made in it, and a Terminal may be controlled.
	Sockets, Terminal bool
}

type access int

const (
	mayList access = iota // the names in it, and below it
	mayRead
	mayWrite
)

// A hole is a path that may not be written and, if it is Hidden, not be read.
type hole struct {
	Path   string
	Hidden bool

	rule string // for messages
	way  resolved
}

// A layout is what a confined process can do with files. Its paths have no links in them.
type layout struct {
	Grants []grant
	// Holes get mounts, the outermost first.
	Holes []hole
	// Pins are the folders above a hole that could be renamed, and so leave room for another in its place.
	Pins []string
	// Links are those on the way to the grants.
	Links []string
	// Writable are the paths of allowWrite.
	Writable []string

	// watched are the paths whose rule stays with what is there at the start, and not with what takes its place.
	watched []string
}
