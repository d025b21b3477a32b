package grep

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const (
	timeLimit      = 2 * time.Second
	around         = 120 // bytes shown on each side of a match
	longestExcerpt = 600
	mostMatches    = 500
)

// Excerpts shows each match with the text around it, since text may be one long
// line. Offsets count from base, and the excerpts take about room bytes at most.
//
// After two seconds it returns the matches so far, and says how to go on. It
// fails only if ctx ends.
func Excerpts(ctx context.Context, text []byte, base int, pattern string, room int) (string, error) {
	limited, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	out := search(limited, text, base, pattern, room)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return out, nil
}

func search(ctx context.Context, text []byte, base int, pattern string, room int) string {
	p, err := Compile(pattern)
	if errors.Is(err, errTooLarge) {
		return fmt.Sprintf("Not searched, as %v.", err)
	}
	out := ""
	if err == nil {
		out = excerpts(p.scan(ctx, text), base, room)
	}
	// A pattern that is no regex, or finds nothing as one, was probably meant literally.
	literal := regexp.QuoteMeta(pattern)
	if out == "" && literal != pattern {
		p, err = compile(literal)
		if err == nil {
			out = excerpts(p.scan(ctx, text), base, room)
		}
	}
	if out == "" {
		return "No match. The pattern is case-sensitive unless it starts with (?i)."
	}
	return out
}

// excerpts returns "" if nothing matches.
func excerpts(s *scanner, base, room int) string {
	var out strings.Builder
	shown := 0
	for count := 1; ; count++ {
		match, err := s.next()
		if err != nil {
			return out.String() + outOfTime(s, base)
		}
		if match == nil {
			return out.String()
		}
		last := count == mostMatches
		if match.End <= shown && out.Len() > 0 && !last {
			continue
		}
		from := safetext.RuneStart(s.text, match.Start-around)
		to := safetext.RuneStart(s.text, min(match.End+around, from+min(longestExcerpt, room)))
		if out.Len() > 0 && (out.Len()+to-from > room || last) {
			fmt.Fprintf(&out, "[More matches follow; search again from offset %d.]", base+match.Start)
			return out.String()
		}
		fmt.Fprintf(&out, "[offset %d] %s\n", base+from, s.text[from:to])
		shown = to
	}
}

func outOfTime(s *scanner, base int) string {
	const advice = "Simplify the pattern (.* is slow on long lines; try .{0,200})"
	if s.lastEnd < 0 {
		const note = "[The search ran out of time near offset %d, with no match. %s, or search from a later offset.]"
		return fmt.Sprintf(note, base+s.reached, advice)
	}
	return fmt.Sprintf("[The search ran out of time. %s, or search again from offset %d.]", advice, base+s.lastEnd)
}
