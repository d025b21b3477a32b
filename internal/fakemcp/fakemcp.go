// Package fakemcp is a stdio MCP server that misbehaves on demand. A test
// binary becomes one by calling [Main] from TestMain. It is written on plain
// JSON, since no SDK would send what it has to.
package fakemcp

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const marker = "fake-mcp"

// Command returns the command and arguments that run this test binary as a server with flags.
func Command(flags ...string) (string, []string) {
	self, _ := os.Executable()
	return self, append([]string{marker}, flags...)
}

type server struct {
	listing, probe, version, instructions, journal string
	page                                           int
	stuck, resources                               bool
	modes
	parts
	ledger

	mu      sync.Mutex
	tools   []json.RawMessage
	cancels map[string]context.CancelFunc
	answers chan json.RawMessage
	arrived int
}

type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Result json.RawMessage `json:"result"`
	Params struct {
		Name, Cursor, URI string
		Arguments         json.RawMessage
		RequestID         json.RawMessage
		Meta              struct{ ProgressToken json.RawMessage } `json:"_meta"`
	} `json:"params"`
}

// Main serves and exits if the process was started by [Command], and otherwise returns.
func Main() {
	if len(os.Args) < 2 || os.Args[1] != marker {
		return
	}
	s := &server{cancels: make(map[string]context.CancelFunc), answers: make(chan json.RawMessage)}
	flags := flag.NewFlagSet(marker, flag.ExitOnError)
	flags.StringVar(&s.listing, "listing", "", "serve this file's tools, each of which echoes its call")
	flags.StringVar(&s.probe, "probe", "", "on an unknown method: exit or ignore")
	flags.StringVar(&s.version, "version", "2025-11-25", "the protocol version")
	flags.StringVar(&s.instructions, "instructions", "", "the server's instructions")
	flags.StringVar(&s.journal, "journal", "", "note in this file what happens")
	flags.IntVar(&s.page, "page", 1<<30, "tools on a page")
	flags.BoolVar(&s.stuck, "stuck", false, "never advance the cursor")
	flags.BoolVar(&s.resources, "resources", false, "offer a resource")
	delay := flags.Duration("delay", 0, "wait before serving")
	stubborn := flags.Bool("stubborn", false, "outlive stdin and SIGTERM")
	s.declareModes(flags)
	s.declareParts(flags)
	s.declareLedger(flags)
	_ = flags.Parse(os.Args[2:])
	if s.scratch != "" {
		s.journal = filepath.Join(s.scratch, "journal")
	}
	if *stubborn {
		signal.Ignore(syscall.SIGTERM)
	}
	s.note("pid %d", os.Getpid())
	s.loadTools()
	s.loadExtraTools()
	time.Sleep(*delay)
	s.waitIfHeld("start")
	s.serve()
	if *stubborn {
		time.Sleep(time.Minute)
	}
	syscall.Exit(0) // without the race detector's pause
}

func (s *server) serve() {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 128<<20)
	for lines.Scan() {
		var m message
		if json.Unmarshal(lines.Bytes(), &m) != nil || s.answerForLedger(m) || s.answerPart(m, lines.Bytes()) {
			continue
		}
		if s.serial && m.Method == "tools/call" {
			s.call(context.Background(), m)
		} else {
			s.handle(m)
		}
		if m.Params.Name == "deaf" {
			s.floodPings()
			time.Sleep(time.Minute)
		}
	}
}

func (s *server) handle(m message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch m.Method {
	case "":
		go func() { s.answers <- m.Result }()
	case "initialize":
		capabilities := `{"tools":{"listChanged":true}}`
		if s.resources {
			capabilities = `{"tools":{},"resources":{}}`
		}
		// The numeric version is a fault that real servers have.
		reply(m.ID, `{"protocolVersion":%q,"capabilities":%s,"serverInfo":{"name":"fake","version":1},"instructions":%q}`, s.version, capabilities, s.instructions)
	case "tools/list":
		from, _ := strconv.Atoi(m.Params.Cursor)
		to, cursor := min(from+s.page, len(s.tools)), ""
		if s.stuck {
			cursor = `,"nextCursor":"0"`
		} else if to < len(s.tools) {
			cursor = fmt.Sprintf(`,"nextCursor":"%d"`, to)
		}
		page, _ := json.Marshal(s.tools[from:to])
		reply(m.ID, `{"tools":%s%s%s}`, page, cursor, s.ttlField())
	case "tools/call":
		ctx, cancel := context.WithCancel(context.Background())
		s.cancels[string(m.ID)] = cancel
		go s.call(ctx, m)
	case "resources/list":
		reply(m.ID, `{"resources":[{"uri":"note://1","name":"first note"}]}`)
	case "resources/read":
		go s.readResource(m)
	case "ping":
		s.answerPing(m)
	case "notifications/cancelled":
		if cancel := s.cancels[string(m.Params.RequestID)]; cancel != nil {
			cancel()
		}
	default:
		if m.ID != nil && s.probe == "exit" {
			syscall.Exit(1)
		} else if m.ID != nil && s.probe != "ignore" {
			send(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"Method not found"}}`, m.ID)
		}
	}
}

func send(format string, args ...any) { fmt.Printf(format+"\n", args...) }

func reply(id json.RawMessage, format string, args ...any) {
	send(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id, fmt.Sprintf(format, args...))
}

func (s *server) note(format string, args ...any) {
	if file, err := os.OpenFile(s.journal, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = fmt.Fprintf(file, format+"\n", args...)
		_ = file.Close()
	}
}
