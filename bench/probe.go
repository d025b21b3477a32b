package main

import (
	"bufio"
	"net"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const probeInterval = 5 * time.Millisecond

// probe makes small calls for as long as work runs, and returns their latencies.
// It sends by the clock, without waiting for answers. A caller that waited would
// make few calls during a stall and many outside it, and so hide the stall.
func probe(conn net.Conn, work func()) []time.Duration {
	var sent []time.Time
	var answers []arrival
	var both sync.WaitGroup
	stop := make(chan struct{})
	pending := make(chan struct{}, 1<<16)
	both.Go(func() { sent = sendCalls(conn, pending, stop) })
	both.Go(func() { answers = readAnswers(conn, pending) })
	work()
	close(stop)
	both.Wait()

	// Answers are checked here, since a panic in another goroutine would skip the lab's clean-up.
	var latencies []time.Duration
	for _, answer := range answers {
		check(answer.err)
		load{}.verify(answer.line)
		id := gjson.GetBytes(answer.line, "id").Int()
		latencies = append(latencies, answer.at.Sub(sent[id]))
	}
	return latencies
}

// sendCalls announces each call on pending, and returns the times of sending by id.
func sendCalls(conn net.Conn, pending chan<- struct{}, stop <-chan struct{}) []time.Time {
	defer close(pending)
	ticker := time.NewTicker(probeInterval)
	defer ticker.Stop()
	var sent []time.Time
	for {
		select {
		case <-stop:
			return sent
		case <-ticker.C:
		}
		request := load{}.request(oursLine, len(sent))
		pending <- struct{}{}
		sent = append(sent, time.Now())
		_, _ = conn.Write(request) // a broken connection fails the read too
	}
}

type arrival struct {
	line []byte
	at   time.Time
	err  error
}

// readAnswers reads one answer for each pending call.
func readAnswers(conn net.Conn, pending <-chan struct{}) []arrival {
	reader := bufio.NewReader(conn)
	var answers []arrival
	for range pending {
		line, err := reader.ReadBytes('\n')
		answers = append(answers, arrival{line: line, at: time.Now(), err: err})
	}
	return answers
}
