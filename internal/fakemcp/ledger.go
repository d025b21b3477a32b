package fakemcp

import (
	"crypto/rand"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"time"
)

// A ledger is the mode for tests of how often, and where, a request runs. Each call and each prompt adds
// "ran TAG NAME FOLDER COPY" to the journal, and is then answered with "ran <TAG>". While there is a
// subscription, it is also an update of the resource note://1/<TAG>.
type ledger struct {
	ledgerName string
	copyID     string // unlike a pid, it is never used again
	subscribed bool
}

func (l *ledger) declareLedger(flags *flag.FlagSet) {
	flags.StringVar(&l.ledgerName, "ledger", "", "note each call and prompt under this name; it needs -parts")
	l.copyID = rand.Text()
}

// answerForLedger reports whether it has taken the message.
func (s *server) answerForLedger(m message) bool {
	if s.ledgerName == "" {
		return false
	}
	switch m.Method {
	case "resources/subscribe", "resources/unsubscribe":
		s.subscribed = m.Method == "resources/subscribe"
		return false
	case "tools/list":
		reply(m.ID, `{"tools":[{"name":"write","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":false}}]}`)
	case "tools/call":
		go s.enter(m, s.subscribed, `{"content":[{"type":"text","text":"ran <%s>"}]}`)
	case "prompts/list":
		reply(m.ID, `{"prompts":[{"name":"write","arguments":[{"name":"tag"}]}]}`)
	case "prompts/get":
		go s.enter(m, s.subscribed, `{"messages":[{"role":"user","content":{"type":"text","text":"ran <%s>"}}]}`)
	default:
		return false
	}
	return true
}

// enter takes its time both before and after the entry, so that a fault can fall on either side.
func (s *server) enter(m message, announce bool, result string) {
	var a arguments
	_ = json.Unmarshal(m.Params.Arguments, &a)
	pause := time.Duration(a.MS) * time.Millisecond / 2
	dir, _ := os.Getwd()
	time.Sleep(pause)
	s.note("ran %s %s %s %s", a.Tag, s.ledgerName, filepath.Base(dir), s.copyID)
	if announce {
		send(`{"jsonrpc":"2.0","method":"notifications/resources/updated","params":{"uri":"note://1/<%s>"}}`, a.Tag)
	}
	time.Sleep(pause)
	s.waitIfHeld("answer")
	reply(m.ID, result, a.Tag)
}
