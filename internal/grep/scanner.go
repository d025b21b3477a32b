package grep

import (
	"bytes"
	"context"
	"regexp"
	"unicode/utf8"
)

// quickWork is how many steps may run between two looks at the context: some milliseconds' worth.
const quickWork = 1 << 20

// A Match is the place of a match in a text, in bytes.
type Match struct {
	Start int
	End   int
}

// Find returns the first match in text, or nil. It fails only if ctx ends.
func (p *Pattern) Find(ctx context.Context, text []byte) (*Match, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if len(text) > quickWork/p.steps {
		return p.scan(ctx, text).next()
	}
	found := p.plain.FindIndex(text)
	if found == nil {
		return nil, nil
	}
	return &Match{found[0], found[1]}, nil
}

// A scanner finds one match after another, as [regexp.Regexp.FindAllIndex] does.
type scanner struct {
	ctx     context.Context
	pattern *Pattern
	text    []byte

	from    int // where the next match may start
	lastEnd int // of the last match
	reached int // how far the last attempt read
}

func (p *Pattern) scan(ctx context.Context, text []byte) *scanner {
	return &scanner{
		ctx:     ctx,
		pattern: p,
		text:    text,
		lastEnd: -1,
	}
}

// next returns nil after the last match.
func (s *scanner) next() (*Match, error) {
	for s.from <= len(s.text) {
		match := s.find(s.from)
		// An attempt that was cut short took that place for the text's end, so its match is void.
		if s.ctx.Err() != nil {
			return nil, context.Cause(s.ctx)
		}
		if match == nil {
			break
		}
		repeated := match.End == s.lastEnd
		s.lastEnd = match.End
		s.from = match.End
		if match.Start == match.End {
			_, width := utf8.DecodeRune(s.text[match.End:])
			s.from += max(width, 1)
		}
		if !repeated {
			return match, nil
		}
	}
	return nil, nil
}

// find skips from one occurrence of the prefix to the next, which package
// regexp does not do for a reader. Failed attempts may read the same text again
// and again, so once they have cost as much as one plain pass, that takes over.
func (s *scanner) find(from int) *Match {
	prefix := s.pattern.prefix
	for budget := len(s.text) - from; len(prefix) > 0 && budget > 0 && s.ctx.Err() == nil; {
		skip := bytes.Index(s.text[from:], prefix)
		if skip < 0 {
			return nil
		}
		from += skip
		if from == 0 {
			break
		}
		if match := s.attempt(s.pattern.here, from); match != nil {
			return match
		}
		budget -= s.reached - from
		_, width := utf8.DecodeRune(prefix)
		from += width
	}
	if from == 0 {
		return s.attempt(s.pattern.plain, 0)
	}
	return s.attempt(s.pattern.next, from)
}

// attempt runs re from a place in the text. Past the start, re must take the character before it first.
func (s *scanner) attempt(re *regexp.Regexp, from int) *Match {
	_, before := utf8.DecodeLastRune(s.text[:from])
	origin := from - before
	in := &reader{
		ctx:  s.ctx,
		text: s.text,
		at:   origin,
	}
	found := re.FindReaderIndex(in)
	s.reached = max(in.at, from)
	if found == nil {
		return nil
	}
	match := &Match{origin + found[0], origin + found[1]}
	if from > 0 {
		_, width := utf8.DecodeRune(s.text[match.Start:])
		match.Start += width
	}
	return match
}
