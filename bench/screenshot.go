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
	trial := l.newScreenshotTrial()
	for range *rounds {
		trial.round()
	}
	for _, percent := range []int{50, 99} {
		work := fmt.Sprintf("Small call while a screenshot is scaled, p%d", percent)
		printRow(work, short(percentile(trial.busy, percent)), "quiet "+short(percentile(trial.quiet, percent)), "")
	}
}

// A screenshotTrial collects one daemon's latencies for small calls.
type screenshotTrial struct {
	calls, images net.Conn
	quiet, busy   []time.Duration
}

func (l *lab) newScreenshotTrial() *screenshotTrial {
	// With two servers, a small call waits only for the daemon, and never behind the image in a pipe.
	h := l.newHome("mcpbridge", object{"s": entry("server"), "camera": entry("server", "-screenshots")})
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
	pause() // for the daemon to finish collecting the last image's garbage
	t.quiet = append(t.quiet, probe(t.calls, pause)...)
	t.busy = append(t.busy, probe(t.calls, t.takeScreenshot)...)
}

func (t *screenshotTrial) takeScreenshot() {
	must(io.WriteString(t.images, executeLine))
	answer := must(bufio.NewReader(t.images).ReadString('\n'))
	expect(answer, "image scaled from 4032x3024 to 2000x1500")
	expect(answer, `"type":"image"`)
}

func percentile(times []time.Duration, percent int) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return sorted[len(sorted)*percent/100]
}
