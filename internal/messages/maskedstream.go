package messages

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
)

// errorMark finds a line that makes its event an error: by the event's name, or by a type or key in its data.
var errorMark = regexp.MustCompile(`^event: *error|"error"`)

// A maskedStream passes events on with the credentials hidden in errors.
// The model's words stay as they are, since a local server's key may be an ordinary word.
type maskedStream struct {
	io.Closer
	lines *bufio.Reader
	hide  func(string) string

	inError bool
	ready   bytes.Buffer
	err     error
}

func (s *maskedStream) Read(p []byte) (int, error) {
	for s.err == nil && (s.ready.Len() == 0 || s.lineWaits()) {
		var line []byte
		line, s.err = s.lines.ReadBytes('\n')
		endsEvent := len(bytes.TrimSpace(line)) == 0
		s.inError = !endsEvent && (s.inError || bytes.Contains(line, []byte("error")) && errorMark.Match(line))
		if s.inError {
			line = []byte(s.hide(string(line)))
		}
		s.ready.Write(line)
	}
	if s.ready.Len() == 0 {
		return 0, s.err
	}
	return s.ready.Read(p)
}

// lineWaits reports whether a whole line can be read at once.
func (s *maskedStream) lineWaits() bool {
	arrived, _ := s.lines.Peek(s.lines.Buffered())
	return bytes.Contains(arrived, []byte("\n"))
}
