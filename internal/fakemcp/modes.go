package fakemcp

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// modes are the flags for tests of a server's life: its start, its health and its saved listing.
type modes struct {
	scratch  string
	hold     string
	ttl      int
	serial   bool
	noPing   bool
	reaching bool
	flood    time.Duration
}

func (m *modes) declareModes(flags *flag.FlagSet) {
	flags.StringVar(&m.scratch, "scratch", "", "the folder of the files journal, tools and hold")
	flags.StringVar(&m.hold, "hold", "", "what the file hold holds up: start, resource, answer or a method of -parts")
	flags.IntVar(&m.ttl, "ttl", 0, "the listing's ttlMs")
	flags.BoolVar(&m.serial, "serial", false, "read nothing during a call, as a server with one thread does")
	flags.BoolVar(&m.noPing, "no-ping", false, "note each ping, and answer that there is no such method")
	flags.BoolVar(&m.reaching, "reach", false, "offer the tool reach, which tries what a sandbox may forbid")
	flags.DurationVar(&m.flood, "flood", 0, "once deaf, send pings for so long")
}

// loadExtraTools adds the tools in the scratch folder's file, where each line is a name and its
// annotations. No argument names that file, so it changes the listing without the bridge knowing.
func (s *server) loadExtraTools() {
	if s.scratch == "" {
		return
	}
	data, _ := os.ReadFile(filepath.Join(s.scratch, "tools"))
	for line := range strings.Lines(string(data)) {
		name, annotations, _ := strings.Cut(strings.TrimSpace(line), " ")
		s.add(name, annotations)
	}
}

func (s *server) waitIfHeld(step string) {
	for s.hold == step {
		if _, err := os.Stat(filepath.Join(s.scratch, "hold")); err != nil {
			return
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func (s *server) ttlField() string {
	if s.ttl == 0 {
		return ""
	}
	return fmt.Sprintf(`,"ttlMs":%d`, s.ttl)
}

func (s *server) readResource(m message) {
	if s.hold == "resource" {
		s.note("start %s", m.Params.URI)
	}
	s.waitIfHeld("resource")
	text := "the note's text"
	if m.Params.URI == "note://long" {
		text = strings.Repeat(text, 100)
	}
	reply(m.ID, `{"contents":[{"uri":%q,"text":%q}]}`, m.Params.URI, text)
}

func (s *server) answerPing(m message) {
	if !s.noPing {
		reply(m.ID, "{}")
		return
	}
	send(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"Method not found"}}`, m.ID)
	s.note("refused a ping")
}

// floodPings notes the end of its time even if a full pipe has blocked it by then.
func (s *server) floodPings() {
	if s.flood == 0 {
		return
	}
	time.AfterFunc(s.flood, func() { s.note("flooded") })
	padding := strings.Repeat("x", 4<<10) // an answer repeats the id, so each one that is kept costs this much
	end := time.Now().Add(s.flood)
	for n := 0; time.Now().Before(end); n++ {
		send(`{"jsonrpc":"2.0","id":"%s%d","method":"ping"}`, padding, n)
	}
}
