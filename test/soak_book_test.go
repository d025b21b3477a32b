package test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A soakWrite is one request that must run at most once. Its tag has a unique number and its scope.
type soakWrite struct {
	tag                         string
	way, scope, profile, server string
	client                      string // the MCP client that made it, if one did
	ruled                       soakCase
	told                        string
}

func (w *soakWrite) acknowledged() bool { return strings.Contains(w.told, "ran <"+w.tag+">") }

var refusalWords = regexp.MustCompile(`not run|no (tool|prompt|server) is named`)

// While the client is disconnected, any command may warn that a profile names its server.
var profileNotice = regexp.MustCompile(`config\.json: profile "ci": no server is named`)

func (w *soakWrite) refused() bool {
	return refusalWords.MatchString(profileNotice.ReplaceAllString(w.told, ""))
}

func (w *soakWrite) forbidden() bool {
	return w.server == "shared" && (w.profile != "" || w.scope == strictScope)
}

// A book has all that the soak's callers asked for and were told.
type book struct {
	t      *testing.T
	mu     sync.Mutex
	writes map[string]*soakWrite // by tag
	seen   map[string]bool       // the tags whose question a person saw
	taken  map[string]int        // how many answers were taken for a tag
	counts map[string]int
}

func newBook(t *testing.T) *book {
	return &book{
		t:      t,
		writes: make(map[string]*soakWrite),
		seen:   make(map[string]bool),
		taken:  make(map[string]int),
		counts: make(map[string]int),
	}
}

func (b *book) count(what string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.counts[what]++
}

func (b *book) counted(what string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.counts[what]
}

// add gives a write its tag.
func (b *book) add(w *soakWrite) {
	b.mu.Lock()
	defer b.mu.Unlock()
	w.tag = fmt.Sprintf("%s-%d", w.scope, len(b.writes))
	b.writes[w.tag] = w
}

var (
	answerTag = regexp.MustCompile(`ran <([\w-]+)>`)
	updateTag = regexp.MustCompile(`note://1/<([\w-]+)>`)
	// angles undoes the escapes that JSON may have for the marks around a tag.
	angles = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">")
)

// tell notes the answer to a write, which must not speak of another.
func (b *book) tell(w *soakWrite, answer string) {
	w.told = angles.Replace(answer)
	for _, match := range answerTag.FindAllStringSubmatch(w.told, -1) {
		if match[1] != w.tag {
			b.t.Errorf("got the answer to %s: %+v", match[1], *w)
		}
	}
}

// decide returns the command that answers the question about a write, or "".
func (b *book) decide(tag string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	w := b.writes[tag]
	if w == nil || !w.ruled.asks || w.forbidden() {
		b.t.Errorf("a person was asked about %q, which no rule leaves to one", tag)
		return ""
	}
	b.seen[tag] = true
	return w.ruled.answer
}

func (b *book) answered(tag string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.taken[tag]++
}

// hear checks that the updates in a client's news are of a server that it may see.
func (b *book) hear(v *visit, news string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	listener := soakWrite{scope: v.scope, profile: v.profile, server: v.server}
	for _, match := range updateTag.FindAllStringSubmatch(angles.Replace(news), -1) {
		b.counts["updates heard"]++
		w := b.writes[match[1]]
		if listener.forbidden() || w.server != v.server || w.server != "shared" && w.scope != v.scope ||
			w.server == "own" && w.client != v.client {
			b.t.Errorf("%s in %s, as %q, subscribed to %s and heard of %s by %s",
				v.client, v.scope, v.profile, v.server, w.tag, w.client)
		}
	}
}

// audit compares the book with the servers' journal, once all callers have left.
func (b *book) audit(journal string) {
	runs := make(map[string]int)
	owners := make(map[string]string) // the client of each copy of "own"
	for text := range strings.Lines(journal) {
		var tag, server, folder, copyID string
		if _, err := fmt.Sscanf(text, "ran %s %s %s %s", &tag, &server, &folder, &copyID); err != nil || tag == "rest" {
			continue
		}
		runs[tag]++
		w := b.writes[tag]
		if w == nil {
			b.t.Errorf("no one asked for this: %s", text)
			continue
		}
		if server != w.server || server != "shared" && folder != w.scope {
			b.t.Errorf("ran on %s in %s: %+v", server, folder, *w)
		}
		if owner, used := owners[copyID]; server == "own" && used && owner != w.client {
			b.t.Errorf("ran on the copy of %q: %+v", owner, *w)
		}
		owners[copyID] = w.client
	}
	for tag, w := range b.writes {
		b.auditWrite(w, runs[tag])
	}
}

func (b *book) auditWrite(w *soakWrite, runs int) {
	switch {
	case runs > 1:
		b.t.Errorf("ran %d times: %+v", runs, *w)
	case runs == 0 && w.acknowledged():
		b.t.Errorf("acknowledged, but did not run: %+v", *w)
	case runs == 1 && w.refused():
		b.t.Errorf("refused, but ran: %+v", *w)
	case runs == 1 && w.forbidden():
		b.t.Errorf("forbidden, but ran: %+v", *w)
	case runs == 1 && w.ruled.refusal != "":
		b.t.Errorf("%s, but ran: %+v", w.ruled.name, *w)
	case runs == 1 && w.ruled.asks && !b.seen[w.tag]:
		b.t.Errorf("ran without approval: %+v", *w)
	case b.taken[w.tag] > 1:
		b.t.Errorf("took %d answers: %+v", b.taken[w.tag], *w)
	}
	for _, other := range soakCases {
		// Any question can expire.
		expired := other.asks && other.answer == "" && w.ruled.asks
		if other.refusal != "" && other.name != w.ruled.name && !expired && strings.Contains(w.told, other.refusal) {
			b.t.Errorf("was told that it is %s: %+v", other.name, *w)
		}
	}
	if w.ruled.name != "" {
		b.count("case: " + w.ruled.name)
	}
	if b.taken[w.tag] > 0 {
		b.count("answers taken: " + w.ruled.answer)
	}
	if w.acknowledged() {
		b.count("acknowledged by: " + w.server)
	}
	b.count("way: " + w.way)
	switch {
	case w.acknowledged():
		b.count("writes acknowledged")
	case w.forbidden():
		b.count("writes forbidden")
	case w.refused():
		b.count("writes reported as not run")
	case runs == 1:
		b.count("writes in doubt that ran")
	default:
		b.count("writes in doubt that did not run")
	}
}

func (b *book) summary() string {
	lines := []string{fmt.Sprintf("%6d writes", len(b.writes))}
	for _, what := range slices.Sorted(maps.Keys(b.counts)) {
		lines = append(lines, fmt.Sprintf("%6d %s", b.counts[what], what))
	}
	return strings.Join(lines, "\n")
}
