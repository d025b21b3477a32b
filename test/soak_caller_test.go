package test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// A soakCaller makes one visit after another.
type soakCaller struct {
	*soak
	random *rand.Rand
	// link is an `mcpbridge mcp` that it keeps through all faults.
	link     *soakLines
	linkName string
}

func (s *soak) newCaller(stream uint64) *soakCaller {
	return &soakCaller{soak: s, random: rand.New(rand.NewPCG(*soakSeed, stream))}
}

func (c *soakCaller) close() {
	if c.link != nil {
		c.link.close()
	}
}

func (c *soakCaller) visitUntil(stop <-chan struct{}) {
	defer c.close()
	for {
		v := &visit{
			caller: c,
			way:    pick(c.random, soakWays),
			scope:  pick(c.random, soakScopes),
			server: pick(c.random, soakServers),
		}
		if c.random.IntN(4) == 0 {
			v.profile = "ci"
		}
		if c.random.IntN(4) == 0 {
			v.ruled = pick(c.random, soakCases)
		}
		if c.random.IntN(5) == 0 && v.way.name != lastingWay {
			v.vanishAfter = time.Duration(1+c.random.IntN(60)) * time.Millisecond
			if v.ruled.asks {
				v.vanishAfter *= 5 // to fall around the answer
			}
		}
		v.run()
		select {
		case <-stop:
			return
		case <-time.After(30 * time.Millisecond):
		}
	}
}

// A visit is one use of a way in, with one write or a few.
type visit struct {
	caller                 *soakCaller
	way                    soakWay
	scope, profile, server string
	vanishAfter            time.Duration // 0 if the client stays for its answers
	ruled                  soakCase      // of its first call, and of some others

	ownNames bool   // set by a way that serves one server
	client   string // set by a way that is an MCP client
	writes   []*soakWrite
}

var errNoAnswer = errors.New("no answer came")

// run gives the way a context at whose end its client must vanish without a word.
func (v *visit) run() {
	ctx, cancel := context.WithTimeoutCause(context.Background(), 2*time.Minute, errNoAnswer)
	defer cancel()
	if v.vanishAfter > 0 {
		defer time.AfterFunc(v.vanishAfter, cancel).Stop()
	}
	if v.ruled.asks {
		var person sync.WaitGroup
		defer person.Wait()
		defer cancel()
		person.Go(func() { v.caller.answerUntil(ctx.Done()) })
	}
	v.way.use(ctx, v)
	if errors.Is(context.Cause(ctx), errNoAnswer) {
		v.caller.t.Errorf("%s hung, in %s on %s", v.way.name, v.scope, v.server)
	} else if ctx.Err() != nil {
		v.caller.book.count("fault: client vanished")
	}
}

var soakClients atomic.Int64

func (v *visit) becomeClient() { v.client = fmt.Sprint("client", soakClients.Add(1)) }

func (v *visit) tool() string {
	if v.ownNames {
		return "write"
	}
	return v.server + "__write"
}

func (v *visit) book(ruled soakCase) *soakWrite {
	w := &soakWrite{way: v.way.name, scope: v.scope, profile: v.profile, server: v.server, client: v.client, ruled: ruled}
	v.caller.book.add(w)
	v.writes = append(v.writes, w)
	return w
}

// write books a call, and returns its arguments.
func (v *visit) write() (*soakWrite, object) {
	var ruled soakCase
	if len(v.writes) == 0 || v.caller.random.IntN(2) == 0 {
		ruled = v.ruled
	}
	w := v.book(ruled)
	arguments := object{"tag": w.tag, "ms": v.caller.random.IntN(30)}
	maps.Copy(arguments, ruled.arguments)
	return w, arguments
}

// A soakRequest is a write in the words that MCP and the socket share.
type soakRequest struct {
	write  *soakWrite
	method string
	params object
}

// requests books two calls and a prompt.
func (v *visit) requests() (requests []soakRequest) {
	for range 2 {
		w, arguments := v.write()
		requests = append(requests, soakRequest{w, "tools/call", object{"name": v.tool(), "arguments": arguments}})
	}
	w := v.book(soakCase{})
	params := object{"name": v.tool(), "arguments": object{"tag": w.tag}}
	return append(requests, soakRequest{w, "prompts/get", params})
}

func (v *visit) resource() string {
	if v.ownNames {
		return "note://1"
	}
	return "mcpbridge://" + v.server + "/note://1"
}

func (v *visit) code(arguments object) string {
	return fmt.Sprintf("return await tools.%s(%s)", v.tool(), encode(arguments))
}

func (v *visit) prompt(arguments object) string { return v.tool() + " " + encode(arguments) }

// flags adds the profile to a command's arguments.
func (v *visit) flags(args ...string) []string {
	if v.profile != "" {
		return append(args, "--profile", v.profile)
	}
	return args
}
