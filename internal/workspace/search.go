package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/internal/grep"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const (
	mostMatches = 200
	// searchTime is well within a call's default timeout, so that the matches so far are returned.
	searchTime = 20 * time.Second
)

var (
	errTooMany = errors.New("too many matches")
	errTooSlow = errors.New("out of time")
)

// A search collects the lines of a tree that match a pattern.
type search struct {
	files   *tree
	pattern *grep.Pattern
	ignored *ignoreRules

	out     strings.Builder
	found   int
	unread  int    // files
	skipped int    // ignored files and folders
	last    string // the last file that was opened
}

func (t *tree) search(ctx context.Context, name, pattern string) (string, error) {
	compiled, err := grep.Compile(pattern)
	if err != nil {
		return "", err
	}
	top, err := t.resolve(name)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, searchTime, errTooSlow)
	defer cancel()
	s := &search{
		files:   t,
		pattern: compiled,
		ignored: newIgnoreRules(t, top),
		last:    top,
	}
	err = s.walk(ctx, top)
	switch {
	case errors.Is(err, errTooMany):
		fmt.Fprintf(&s.out, "[Stopped after %d matches; narrow the pattern or the path.]", mostMatches)
		return s.out.String(), nil
	case errors.Is(err, errTooSlow):
		fmt.Fprintf(&s.out, "[Stopped after %v, in %s; simplify the pattern or narrow the path.]", searchTime, s.last)
		return s.out.String(), nil
	case err != nil:
		return "", err
	}
	return cmp.Or(s.out.String(), "No line matches.\n") + s.omissions(), nil
}

// omissions says what a finished search did not look at.
func (s *search) omissions() string {
	var notes strings.Builder
	if s.unread > 0 {
		fmt.Fprintf(&notes, "[%d files were not searched, being large, unreadable or not text.]\n", s.unread)
	}
	if s.skipped > 0 {
		fmt.Fprintf(&notes, "[Ignored files and folders skipped: %d. To search one, give it as the path.]\n", s.skipped)
	}
	return notes.String()
}

func (s *search) walk(ctx context.Context, top string) error {
	return fs.WalkDir(s.files.root.FS(), top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			s.unread++
		case !visible(path):
			return skip(entry)
		case path != top && s.ignored.match(path, entry.IsDir()):
			s.skipped++
			return skip(entry)
		case entry.IsDir() && path != top:
			s.ignored.read(path)
		case entry.Type().IsRegular():
			return s.file(ctx, path)
		}
		return nil
	})
}

// skip returns what makes a walk pass over entry.
func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func (s *search) file(ctx context.Context, path string) error {
	s.last = path
	data, err := s.files.text(path)
	if err != nil {
		s.unread++
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		match, err := s.pattern.Find(ctx, bytes.TrimRight(line, "\r\n"))
		if err != nil {
			return err
		}
		if match == nil {
			continue
		}
		if s.found == mostMatches {
			return errTooMany
		}
		s.found++
		fmt.Fprintf(&s.out, "%s:%d: %s\n", path, number, excerpt(line, *match))
	}
	return nil
}

// excerpt shortens a long line so that the match shows.
func excerpt(line []byte, match grep.Match) string {
	const (
		longest = 300 // characters
		lead    = 100 // bytes
	)
	if utf8.RuneCount(line[:match.End]) < longest || match.Start <= lead {
		return safetext.Cut(string(bytes.TrimSpace(line)), longest)
	}
	from := safetext.RuneStart(line, match.Start-lead)
	return "…" + safetext.Cut(string(bytes.TrimSpace(line[from:])), longest)
}
