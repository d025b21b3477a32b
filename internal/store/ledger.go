package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// The ledger is a file for each UTC day, which every process appends whole lines to.
// A line's fields are parted by tabs, since JSON would be several times slower to add up.
const (
	ledgerVersion = "1"
	ledgerSuffix  = ".tsv"
	noPrice       = "?"
	billion       = 1e9 // a cost is in billionths of a dollar
)

func formatEntry(e agent.LedgerEntry) []byte {
	line := fmt.Appendf(nil, "%s\t%d", ledgerVersion, e.Time.Unix())
	for _, text := range []string{e.Run, e.Profile, e.Model, e.Conversation, e.Outcome} {
		line = fmt.Appendf(line, "\t%s", safetext.Line(safetext.Cut(text, 200)))
	}
	if e.Outcome == "" {
		cost := strconv.FormatFloat(min(max(e.Cost, 0), billion)*billion, 'f', 0, 64)
		if e.Unpriced {
			cost = noPrice
		}
		u := e.Usage
		line = fmt.Appendf(line, "\t%d\t%d\t%d\t%d\t%s", u.Input, u.Output, u.CacheWrite, u.CacheRead, cost)
	}
	return append(line, '\n')
}

// parseEntry reads a line without its end into e.
func parseEntry(line string, e *agent.LedgerEntry) (ok bool) {
	ok = true
	text := func() (field string) {
		field, line, _ = strings.Cut(line, "\t")
		return field
	}
	number := func() int {
		n, err := strconv.Atoi(text())
		ok = ok && err == nil
		return n
	}
	if text() != ledgerVersion {
		return false
	}
	*e = agent.LedgerEntry{Time: time.Unix(int64(number()), 0)}
	e.Run, e.Profile, e.Model, e.Conversation, e.Outcome = text(), text(), text(), text(), text()
	if e.Outcome != "" {
		return ok && line == ""
	}
	e.Usage.Input, e.Usage.Output, e.Usage.CacheWrite, e.Usage.CacheRead = number(), number(), number(), number()
	if e.Unpriced = line == noPrice; e.Unpriced {
		return ok
	}
	e.Cost = float64(number()) / billion
	return ok && line == ""
}

// ErrUnreadLine is of a ledger whose other lines have been read.
var ErrUnreadLine = errors.New("has a line that is damaged, or from a newer mcpbridge; upgrade, or remove that line")

// readEntries visits those of a file's whole lines that are not older than since.
func readEntries(path string, lines []byte, since time.Time, visit func(*agent.LedgerEntry)) (unread error) {
	var entry agent.LedgerEntry
	for line := range strings.Lines(string(lines)) {
		line = line[:len(line)-1]
		ok := parseEntry(line, &entry)
		if ok && !entry.Time.Before(since) {
			visit(&entry)
		} else if !ok && !isTorn(line) && unread == nil {
			unread = fmt.Errorf("%s %w: %q", path, ErrUnreadLine, safetext.Cut(line, 60))
		}
	}
	return unread
}

// isTorn reports whether a line that cannot be read is the start of one of ours, as a full disk leaves it.
func isTorn(line string) bool {
	version, _, _ := strings.Cut(line, "\t")
	return version == ledgerVersion || strings.Trim(line, "\x00") == ""
}

func (d Dir) ledgerFile(at time.Time) string {
	return d.Path("usage", at.UTC().Format(time.DateOnly)+ledgerSuffix)
}

// A Ledger implements [agent.Ledger].
type Ledger struct {
	dir Dir

	mu       sync.Mutex
	midnight time.Time
	tallies  map[string]*tally // of the files that the day from midnight on lies in
}

// A tally is the sum of a file as far as it has been read, so that a check reads only what is new.
type tally struct {
	file      fs.FileInfo
	read      int64
	all       float64
	byProfile map[string]float64
}

// Ledger returns the record of what runs cost.
func (d Dir) Ledger() *Ledger { return &Ledger{dir: d} }

// Add has written the entry when it returns, so a process that is killed loses none.
func (l *Ledger) Add(entry agent.LedgerEntry) error {
	file, err := openToAppend(l.dir.ledgerFile(entry.Time))
	if err != nil {
		return err
	}
	line := formatEntry(entry)
	if endsWithinLine(file) {
		line = append([]byte("\n"), line...)
	}
	_, err = file.Write(line)
	return unwritable(cmp.Or(err, file.Close()))
}

func openToAppend(path string) (*os.File, error) {
	const flags = os.O_RDWR | os.O_APPEND
	if file, err := os.OpenFile(path, flags, 0); err == nil {
		return file, nil
	}
	if err := makeParent(path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, flags|os.O_CREATE, 0o600)
	return file, unwritable(err)
}

func endsWithinLine(file *os.File) bool {
	last := []byte{'\n'}
	if info, err := file.Stat(); err == nil {
		_, _ = file.ReadAt(last, info.Size()-1) // an empty file has none
	}
	return last[0] != '\n'
}

// Today implements [agent.Ledger].
func (l *Ledger) Today(profile string) (all, own float64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.Local); !midnight.Equal(l.midnight) {
		l.midnight = midnight
		l.tallies = make(map[string]*tally)
	}
	const day = 24 * time.Hour
	for at := l.midnight.Truncate(day); !at.After(now); at = at.Add(day) {
		path := l.dir.ledgerFile(at)
		t, err := l.catchUp(path)
		if err != nil {
			delete(l.tallies, path)
			return 0, 0, err
		}
		all += t.all
		own += t.byProfile[profile]
	}
	return all, own, nil
}

func (l *Ledger) catchUp(path string) (*tally, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return new(tally), nil
	}
	if err != nil {
		return nil, err
	}
	t := l.tallies[path]
	if t == nil || !os.SameFile(t.file, info) || info.Size() < t.read {
		t = &tally{file: info, byProfile: make(map[string]float64)}
		l.tallies[path] = t
	}
	data, err := readFrom(path, t.read, info.Size())
	if err != nil {
		return nil, err
	}
	lines := wholeLines(data)
	t.read += int64(len(lines))
	return t, readEntries(path, lines, l.midnight, func(e *agent.LedgerEntry) {
		t.all += e.Cost
		t.byProfile[strings.Clone(e.Profile)] += e.Cost
	})
}
