package fakemcp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

func (s *server) loadTools() {
	if s.listing != "" {
		var listing struct {
			Tools        []json.RawMessage
			Instructions string
		}
		data, err := os.ReadFile(s.listing)
		if err != nil || json.Unmarshal(data, &listing) != nil {
			panic("cannot read " + s.listing)
		}
		s.tools, s.instructions = listing.Tools, listing.Instructions
		return
	}
	if s.reaching {
		s.add("reach", "{}")
	}
	for _, group := range [][2]string{
		{`{"readOnlyHint":true,"openWorldHint":false}`, "echo raw read get_weather env big fail progress"},
		{`{"readOnlyHint":true,"openWorldHint":true}`, "fetch"},
		{`{"readOnlyHint":false}`, "write odd.write crash misbehave elicit grow spawn deaf"},
	} {
		for name := range strings.FieldsSeq(group[1]) {
			s.add(name, group[0])
		}
	}
}

func (s *server) add(name, annotations string) {
	s.tools = append(s.tools, fmt.Appendf(nil, `{"name":%q,"description":"The %[1]s tool of the fake server.","annotations":%s,"inputSchema":`+
		`{"type":"object","properties":{"tag":{"type":"string"},"ms":{"type":"integer"},"n":{"type":"integer"},"how":{"type":"string"}}}}`, name, annotations))
}

type arguments struct {
	Tag, How, Until string
	MS, N           int
	Result          json.RawMessage
}

func (s *server) call(ctx context.Context, m message) {
	var a arguments
	_ = json.Unmarshal(m.Params.Arguments, &a)
	text := func(text string) {
		quoted, _ := json.Marshal(text)
		reply(m.ID, `{"content":[{"type":"text","text":%s}]}`, quoted)
	}
	if s.listing != "" {
		text(m.Params.Name + " " + string(m.Params.Arguments))
		return
	}
	switch m.Params.Name {
	case "echo":
		text(string(m.Params.Arguments))
	case "raw":
		reply(m.ID, "%s", a.Result)
	case "big":
		text("START" + strings.Repeat(a.Tag, a.N) + "END")
	case "env":
		dir, _ := os.Getwd()
		text(strings.Join(append(os.Environ(), fmt.Sprint("pid=", os.Getpid()), "cwd="+dir), "\n") + "\n")
	case "reach":
		got, err := reach(ctx, a.How, a.Tag)
		if err == nil {
			text(got)
			return
		}
		quoted, _ := json.Marshal(got + err.Error())
		reply(m.ID, `{"content":[{"type":"text","text":%s}],"isError":true}`, quoted)
	case "fail":
		reply(m.ID, `{"content":[{"type":"text","text":"it broke"}],"isError":true}`)
	case "get_weather":
		s.meet(a.N)
		text("sunny in " + a.Tag)
	case "progress":
		for step := range a.N {
			time.Sleep(time.Duration(a.MS) * time.Millisecond)
			send(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":%d}}`, m.Params.Meta.ProgressToken, step+1)
		}
		text("done")
	case "crash":
		s.note("start %s", a.Tag)
		fmt.Fprintln(os.Stderr, "fatal: "+a.Tag+" "+os.Getenv("API_TOKEN"))
		syscall.Exit(3)
	case "misbehave":
		misbehave(m.ID, a.How)
		text("fine")
	case "elicit":
		s.meet(a.N)
		send(`{"jsonrpc":"2.0","id":"q%s","method":"elicitation/create","params":{"message":"Which size?","requestedSchema":{"type":"object",`+
			`"properties":{"size":{"type":"integer"},"colour":{"type":"string","default":"red"}},"required":["size"]}}}`, m.ID)
		answer := <-s.answers
		s.meet(2 * a.N)
		text(string(answer))
	case "grow":
		s.mu.Lock()
		s.add(a.Tag, "{}")
		s.mu.Unlock()
		send(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
		text("grown")
	case "spawn":
		child := exec.CommandContext(context.WithoutCancel(ctx), "sleep", "120")
		child.Stdout, child.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: a.How == "setsid"}
		_ = child.Start()
		text(fmt.Sprint(child.Process.Pid))
	default:
		if s.work(ctx, a) {
			text("did " + a.Tag)
		}
	}
}

// meet returns once n calls have come this far, which proves that they overlap.
func (s *server) meet(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.arrived++; s.arrived < n; s.mu.Lock() {
		s.mu.Unlock()
		time.Sleep(time.Millisecond)
	}
}

// work lasts for a time, and until a file exists. It reports whether it should answer.
func (s *server) work(ctx context.Context, a arguments) bool {
	s.note("start %s", a.Tag)
	for end := time.Now().Add(time.Duration(a.MS) * time.Millisecond); ; time.Sleep(2 * time.Millisecond) {
		if ctx.Err() != nil && a.How != "late" {
			s.note("cancelled %s", a.Tag)
			return false
		}
		if _, err := os.Stat(a.Until); !time.Now().Before(end) && (a.Until == "" || err == nil) {
			s.note("end %s", a.Tag)
			return true
		}
	}
}

func misbehave(id json.RawMessage, how string) {
	chunk := strings.Repeat("x", 1<<16)
	switch how {
	case "noise":
		fmt.Print("a log line\n{\"level\":\"info\"}\nprogress... ")
	case "twice":
		reply(id, `{"content":[{"type":"text","text":"first"}]}`)
	case "garbled":
		reply(id, `{"content":[{"type":"text","text":NaN}]}`)
	case "flood":
		for range 100 {
			_, _ = os.Stdout.WriteString(strings.Repeat("noise on stdout\n", 200))
			_, _ = os.Stderr.WriteString(chunk)
		}
	case "endless":
		for {
			if _, err := os.Stdout.WriteString(chunk); err != nil {
				return
			}
		}
	}
}
