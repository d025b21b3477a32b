package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

type timing = func() time.Duration

func timed(work func()) timing {
	return func() time.Duration {
		began := time.Now()
		work()
		return time.Since(began)
	}
}

// medians runs the contenders in turn, round after round, after one round to warm up.
func medians(contenders ...timing) []time.Duration {
	samples := make([][]time.Duration, len(contenders))
	for round := range *rounds + 1 {
		for i := range contenders {
			at := (i + round) % len(contenders)
			if took := contenders[at](); round > 0 {
				samples[at] = append(samples[at], took)
			}
		}
	}
	middles := make([]time.Duration, len(contenders))
	for i, times := range samples {
		slices.Sort(times)
		middles[i] = times[len(times)/2]
	}
	return middles
}

func short(d time.Duration) string {
	switch {
	case d.Abs() < time.Millisecond:
		return fmt.Sprintf("%.3g µs", float64(d)/1e3)
	case d < time.Second:
		return fmt.Sprintf("%.3g ms", float64(d)/1e6)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

func ratio[T time.Duration | float64](theirs, ours T) string {
	return fmt.Sprintf("**%.1fx**", float64(theirs)/float64(ours))
}

type contender struct {
	name string
	run  timing
}

// A heat has mcpbridge, the peers, and the floors that no bridge can beat.
type heat struct {
	ours          timing
	peers, floors []contender
}

type outcome struct {
	work, peer string
	ratio      float64
}

func (l *lab) race() (outcomes []outcome) {
	fmt.Println("\n| Work | mcpbridge | Peers | Floor | Ratio |\n| --- | --- | --- | --- | --- |")
	for _, row := range []struct {
		work  string
		setUp func() heat
	}{
		{"Warm CLI call", l.cliCall},
		{"Warm CLI listing, 580 tools", l.cliListing},
		{"Socket call, 32 connections", func() heat { return l.socket(load{6400, 32, 0}, false) }},
		{"Socket call, 32 on one connection", func() heat { return l.socket(load{6400, 32, 0}, true) }},
		{"Socket call, one caller", func() heat { return l.socket(load{2000, 1, 0}, true) }},
		{"Socket call, 1 MB result", func() heat { return l.socket(load{30, 1, 1_000_000}, true) }},
		{"ask, 200 turns of 2 KB", func() heat { return l.ask(&play{200, "echo", []string{`{"bytes":2048}`}, 0}, "server") }},
		{"ask, 20 turns, 580 tools", func() heat { return l.ask(&play{20, "echo", []string{`{"bytes":0}`}, 0}, "server", "-tools", "580") }},
		{"ask, 2 turns, filesystem server", func() heat {
			check(os.WriteFile(l.dir+"/note.txt", []byte("pong"), 0o600))
			return l.ask(&play{2, "read_text_file", []string{`{"path":"note.txt"}`}, 0}, "mcp-server-filesystem", l.dir)
		}},
	} {
		if !wanted(row.work) {
			continue
		}
		l.scope(func() {
			h := row.setUp()
			runs := []timing{h.ours}
			var cells []string
			for _, c := range slices.Concat(h.peers, h.floors) {
				runs, cells = append(runs, c.run), append(cells, c.name)
			}
			times := medians(runs...)
			ours, peers := times[0], times[1:1+len(h.peers)]
			for i := range cells {
				cells[i] += " " + short(times[1+i])
			}
			best := slices.Min(peers)
			o := outcome{row.work, h.peers[slices.Index(peers, best)].name, float64(best) / float64(ours)}
			outcomes = append(outcomes, o)
			fmt.Printf("| %s | %s | %s | %s | %s |\n", o.work, short(ours), strings.Join(cells[:len(peers)], ", "),
				strings.Join(cells[len(peers):], ", "), ratio(best, ours))
		})
	}
	return outcomes
}

func (l *lab) cliCall() heat {
	s := l.trivial(1)
	s.startPeers()
	return heat{timed(func() { expect(s.ours("call", "s__echo"), "pong") }), []contender{
		{"mcporter", timed(func() { expect(s.mcporter("call", "s.echo"), "pong") })},
		{"mcpc", timed(func() { expect(s.mcpc("@"+s.name, "tools-call", "echo", "{}"), "pong") })},
	}, []contender{{"our process start", timed(func() { s.ours("version") })}}}
}

func (l *lab) cliListing() heat {
	s := l.trivial(580)
	s.startPeers()
	return heat{ours: timed(func() { expect(s.ours("tools", "--json"), `_579"`) }), peers: []contender{
		{"mcporter", timed(func() { expect(s.mcporter("list", "s", "--json"), `_579"`) })},
		{"mcpc", timed(func() { expect(s.mcpc("--json", "@"+s.name, "tools-list"), `_579"`) })},
	}}
}

func (l *lab) socket(work load, oneConnection bool) heat {
	s := l.trivial(1)
	mcporter, mcpc := s.startPeers()
	connect := map[bool]func(*lab, protocol, string) timing{false: work.connected, true: work.shared}[oneConnection]
	h := heat{
		connect(l, oursLine, s.status("socket")),
		[]contender{{"mcporter", work.redialled(mcporter)}, {"mcpc", connect(l, mcpcLine, mcpc)}},
		[]contender{{"no bridge", connect(l, directLine, l.floorSocket("-listen"))}},
	}
	if oneConnection {
		h.floors = append(h.floors, contender{"byte relay", connect(l, directLine, l.floorSocket("-relay"))})
	}
	return h
}

func (l *lab) ask(p *play, server ...string) heat {
	s := l.setup(object{"s": entry(server...)})
	l.model.play.Store(p)
	h := heat{ours: timed(func() { expect(s.ours("ask", "go", "--max-turns", strconv.Itoa(p.turns)), "finished") })}
	// The floor starts our binary and posts the very requests that it made, and does nothing else.
	l.model.recording.Store(true)
	h.ours()
	bodies := l.model.recorded()
	web := &http.Client{Transport: &http.Transport{WriteBufferSize: 1 << 20}}
	h.floors = []contender{{"start and send", timed(func() {
		s.ours("version")
		for _, body := range bodies {
			response, err := web.Do(must(http.NewRequestWithContext(context.Background(), http.MethodPost, l.model.URL, bytes.NewReader(body))))
			check(err)
			must(io.Copy(io.Discard, response.Body))
			check(response.Body.Close())
		}
	})}}
	for _, mode := range []string{"whole", "stream"} {
		if mode == "stream" || p.pace == 0 {
			h.peers = append(h.peers, contender{"runner (" + mode + ")", timed(func() { expect(l.run(nil, append([]string{"runner", mode, "go"}, server...)...), "finished") })})
		}
	}
	return h
}
