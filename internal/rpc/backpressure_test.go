package rpc

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// These tests run on synctest's clock, so a sleep takes no time and load changes nothing.

func atMost(t *testing.T, what string, got, limit int) {
	t.Helper()
	if got > limit {
		t.Fatalf("%d %s, want at most %d", got, what, limit)
	}
}

// fallBehind pipelines count large requests, with ids from 1000 on, and reads nothing.
func (p *pair) fallBehind(count int) {
	p.request("large", 1000, count)
	time.Sleep(time.Second)
	testkit.Expect(p.t, p.conn.Behind(), "the peer to be behind")
}

// readUntil skips lines until one has text in its beginning.
func (p *pair) readUntil(text string) {
	p.t.Helper()
	for {
		line := p.next()
		if strings.Contains(line[:min(len(line), 200)], text) {
			return
		}
	}
}

func TestASlowReaderGetsEverythingFromBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count = 150
		p := newPipePair(t)
		p.fallBehind(count)
		ids := make(map[int]bool)
		for range count {
			atMost(t, "results held", int(p.started.Load())-len(ids), firstWindow+5)
			ids[rawjson.Int([]byte(p.next()), "id")] = true
			time.Sleep(30 * time.Second)
		}
		testkit.Equal(t, len(ids), count)
	})
}

func TestATrickleIsEnoughToStayConnected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipePair(t)
		p.fallBehind(10)
		for range 20 {
			time.Sleep(50 * time.Second)
			testkit.Must(p.peer.Read(make([]byte, 1)))
		}
		testkit.Equal(t, p.conn.Err(), nil)
	})
}

func TestAPeerThatStopsReadingIsDisconnected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipePair(t)
		go p.request("large", 1, 2*MaxRequests) // enough to block the reader too
		<-p.served
		atMost(t, "requests started", int(p.started.Load()), firstWindow+5)
	})
}

func TestAPeerWithLittleToReadMayPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipePair(t)
		p.request("echo", 1, 1)
		time.Sleep(time.Hour)
		testkit.Contains(t, p.next(), `"id":1`)
	})
}

func TestRequestsPastTheBoundWaitForASlowReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count = MaxRequests + 500
		p := newPipePair(t)
		p.fallBehind(10)
		go p.request("echo", 2000, count)
		time.Sleep(time.Second)
		for range 10 + count {
			testkit.Contains(t, p.next()[:40], `"result"`)
		}
	})
}

func TestCancelsAndAnswersGetThroughWhileBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipePair(t)
		p.request("ask", 1, 1)
		testkit.Contains(t, p.next(), `"method":"question"`)
		p.request("wait", 2, 1)
		p.fallBehind(10)
		p.request("echo", 3, 1)

		p.write(`{"id":1,"result":"yes"}`)
		p.write(`{"method":"cancel","params":{"id":2}}`)
		p.write(`{"method":"cancel","params":{"id":3}}`)
		synctest.Wait()
		testkit.Equal(t, p.conn.requests.count(), 0)

		for range 10 {
			p.next()
		}
		testkit.Contains(t, p.next()+p.next()+p.next(),
			`"id":1,"result":"yes"`,
			`"id":2,"error":{"code":-32000,"message":"the caller cancelled it"}`,
			`"id":3,"error":{"code":-32000,"message":"not run: the caller cancelled it"}`)
		testkit.Equal(t, p.started.Load(), 12)
	})
}

func TestNotificationsPileUpOnlySoFar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipePair(t)
		for range 100 {
			p.conn.Notify("news", megabyte)
		}
		atMost(t, "bytes held", p.conn.out.queue.Backlog(), behindAbove+maxNotificationBytes+len(megabyte))
		p.request("echo", 1, 1)
		p.readUntil(`"id":1`)
		p.conn.Notify("fresh", nil)
		p.readUntil("fresh")
	})
}

func TestRefusalsPileUpOnlySoFar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipePair(t)
		p.fallBehind(10)
		before := p.conn.out.queue.Backlog()
		go func() { _, _ = io.WriteString(p.peer, strings.Repeat("?\n", 100_000)) }()
		synctest.Wait()
		atMost(t, "bytes of refusals", p.conn.out.queue.Backlog()-before, maxOutOfTurnBytes)
	})
}
