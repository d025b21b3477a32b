package fakemcp

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"
)

// parts are the flags for tests of what a server has beside its tools.
type parts struct {
	label    string
	results  string
	restless bool
}

func (p *parts) declareParts(flags *flag.FlagSet) {
	flags.StringVar(&p.label, "parts", "", "have prompts, resources, completions and logs, and sign them with this")
	flags.StringVar(&p.results, "results", "", "answer the methods in this file's object with its values")
	flags.BoolVar(&p.restless, "restless", false, "give another definition in each listing, with ttlMs 0")
}

const everyCapability = `{"tools":{"listChanged":true},"prompts":{},"resources":{"subscribe":true},` +
	`"completions":{},"logging":{}}`

// answerPart reports whether it has taken the message. Its answers show the params as they came.
func (s *server) answerPart(m message, line []byte) bool {
	if s.label == "" {
		return false
	}
	var whole struct{ Params json.RawMessage }
	_ = json.Unmarshal(line, &whole)
	signed, _ := json.Marshal(s.label + " got " + string(whole.Params))
	result := s.partResult(m, signed)
	if result == "" {
		return false
	}
	s.note("%s %s %s", s.label, m.Method, whole.Params)
	go func() {
		s.waitIfHeld(m.Method)
		reply(m.ID, "%s", result)
	}()
	return true
}

func (s *server) partResult(m message, signed []byte) string {
	var given map[string]json.RawMessage
	if data, err := os.ReadFile(s.results); err == nil && json.Unmarshal(data, &given) == nil && given[m.Method] != nil {
		return string(given[m.Method])
	}
	switch m.Method {
	case "initialize":
		return fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"serverInfo":{"name":%q,"version":"7"},"instructions":%q}`,
			s.version, everyCapability, s.label, s.instructions)
	case "tools/list":
		if s.restless {
			return fmt.Sprintf(`{"tools":[{"name":"now","description":"%d","inputSchema":{}}],"ttlMs":0}`, time.Now().UnixNano())
		}
	case "tools/call":
		return s.partCall(m, signed)
	case "prompts/list":
		return `{"prompts":[{"name":"greet","x-big":9007199254740993}]}`
	case "resources/list":
		return `{"resources":[{"uri":"note://1","name":"note","size":9007199254740993}]}`
	case "resources/templates/list":
		return `{"resourceTemplates":[{"uriTemplate":"note://{n}","name":"notes"}]}`
	case "prompts/get":
		return fmt.Sprintf(`{"description":%s,"messages":[{"role":"user","content":{"type":"text","text":%[1]s}}],`+
			`"x-big":9007199254740993}`, signed)
	case "resources/read":
		return fmt.Sprintf(`{"contents":[{"uri":%q,"text":%s}],"x-big":9007199254740993}`, m.Params.URI, signed)
	case "completion/complete":
		return fmt.Sprintf(`{"completion":{"values":[%s]}}`, signed)
	case "resources/subscribe", "resources/unsubscribe", "logging/setLevel":
		return "{}"
	}
	return ""
}

// partCall first sends the argument "say", a list of messages in which "TOKEN" and "ID" stand for those of the call.
func (s *server) partCall(m message, signed []byte) string {
	var a struct{ Say []json.RawMessage }
	_ = json.Unmarshal(m.Params.Arguments, &a)
	own := strings.NewReplacer(`"TOKEN"`, string(m.Params.Meta.ProgressToken), `"ID"`, string(m.ID))
	for _, said := range a.Say {
		send("%s", own.Replace(string(said)))
	}
	if a.Say == nil && s.listing == "" {
		return ""
	}
	return fmt.Sprintf(`{"content":[{"type":"text","text":%s}]}`, signed)
}
