package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"slices"
	"time"
)

const executeLine = `{"jsonrpc":"2.0","id":1,"method":"tools/execute","params":{"content":` +
	`[{"type":"tool_use","id":"toolu_1","name":"camera__echo","input":{}}]}}` + "\n"

// screenshot measures how much the scaling of an image delays other callers.
func (l *lab) screenshot() {
	ours := l.newScreenshotTrial("mcpbridge")
	released := l.newScreenshotTrial(l.released())
	for range *rounds {
		ours.round()
		released.round()
	}
	median := compareSlowdown("median", 50, ours, released)
	median.target = "under 3x quiet"
	median.missed = median.ratio >= 3
	median.print()
	compareSlowdown("p99", 99, ours, released).print()
}

func compareSlowdown(name string, percent int, ours, released *screenshotTrial) comparison {
	return comparison{
		work:     "Small call while a screenshot is scaled, " + name,
		ours:     ours.describe(percent),
		released: fmt.Sprintf("%s (%.1fx)", released.describe(percent), released.slowdown(percent)),
		ratio:    ours.slowdown(percent),
	}
}

// A screenshotTrial collects one daemon's latencies for small calls.
type screenshotTrial struct {
	calls, images net.Conn
	quiet, busy   []time.Duration
}

func (l *lab) newScreenshotTrial(program string) *screenshotTrial {
	// With two servers, a small call waits only for the daemon, and never behind the image in a pipe.
	h := l.newHome(program, object{"s": entry("server"), "camera": entry("server", "-screenshots")})
	socket := h.status(h.project("project"), "socket")
	t := &screenshotTrial{calls: dial(socket), images: dial(socket)}
	l.later(func() {
		_ = t.calls.Close()
		_ = t.images.Close()
	})
	probe(t.calls, t.takeScreenshot) // to warm up
	return t
}

func (t *screenshotTrial) round() {
	pause := func() { time.Sleep(time.Second) }
	pause() // for either daemon to finish collecting the last image's garbage
	t.quiet = append(t.quiet, probe(t.calls, pause)...)
	t.busy = append(t.busy, probe(t.calls, t.takeScreenshot)...)
}

func (t *screenshotTrial) takeScreenshot() {
	must(io.WriteString(t.images, executeLine))
	answer := must(bufio.NewReader(t.images).ReadString('\n'))
	expect(answer, "image scaled from 4032x3024 to 2000x1500")
	expect(answer, `"type":"image"`)
}

func (t *screenshotTrial) slowdown(percent int) float64 {
	return float64(percentile(t.busy, percent)) / float64(percentile(t.quiet, percent))
}

func (t *screenshotTrial) describe(percent int) string {
	return short(percentile(t.busy, percent)) + ", quiet " + short(percentile(t.quiet, percent))
}

func percentile(times []time.Duration, percent int) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return sorted[len(sorted)*percent/100]
}
