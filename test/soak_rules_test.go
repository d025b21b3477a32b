package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/internal/work"
)

const soakApprovalLimit = 2 * time.Second

var soakRules = object{
	"allow": []string{"*"},
	"ask":   []string{"*__write(amount~[0-9]{3,})"},
	"deny":  []string{"*__write(path:**/private/**)", "*__write(url:!https://*.example.com/**)"},
}

// A soakCase is what soakRules and a person make of a call with certain arguments. The zero value is a plain call.
type soakCase struct {
	name      string
	arguments object
	asks      bool
	answer    string // the command that the person gives, if any
	refusal   string // what its caller is told, if it must never run
}

var (
	approvedCase = soakCase{name: "approved", arguments: object{"amount": 100}, asks: true, answer: "approve"}
	soakCases    = []soakCase{
		approvedCase,
		{name: "declined", arguments: object{"amount": 200}, asks: true, answer: "decline", refusal: "declined"},
		{name: "expired", arguments: object{"amount": 300}, asks: true, refusal: "no one answered"},
		{name: "denied by path", arguments: object{"path": "/srv/private/a", "amount": 100}, refusal: "path:**/private/**"},
		{name: "denied by URL", arguments: object{"url": "https://example.org/a"}, refusal: "url:!https"},
		{name: "near the rules", arguments: object{"path": "/srv/public/a", "url": "https://www.example.com/a", "amount": 99}},
	}
)

// everyCaseWorks has a write approved for each way in, and each case end as it should.
func (s *soak) everyCaseWorks() {
	c := s.newCaller(0)
	defer c.close()
	for _, way := range soakWays {
		c.repeatUntilItEndsWell(way, approvedCase)
	}
	for _, ruled := range soakCases {
		c.repeatUntilItEndsWell(soakWays[0], ruled)
	}
}

func (c *soakCaller) repeatUntilItEndsWell(way soakWay, ruled soakCase) {
	var last soakWrite
	failedBefore := c.t.Failed()
	defer func() {
		if c.t.Failed() && !failedBefore {
			c.t.Logf("the last try: %+v", last)
		}
	}()
	testkit.Eventually(c.t, fmt.Sprintf("a write by %s that is %s", way.name, ruled.name), func() bool {
		v := &visit{caller: c, way: way, scope: serviceScope, server: "local", ruled: ruled}
		v.run()
		if len(v.writes) == 0 {
			return false
		}
		last = *v.writes[0]
		if ruled.refusal != "" {
			return strings.Contains(last.told, ruled.refusal)
		}
		return last.acknowledged()
	})
}

// answerUntil is a person at another terminal. Several may be at work, and each answers whatever is open.
func (s *soak) answerUntil(stop <-chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case <-time.After(100 * time.Millisecond):
		}
		listing := s.start("approvals", "--json")
		_ = listing.Wait()
		var questions []work.Open
		_ = json.Unmarshal([]byte(listing.stdout.String()), &questions) // the daemon may be gone
		for _, question := range questions {
			tag := rawjson.Text(question.Arguments, "tag")
			if command := s.book.decide(tag); command != "" && s.answers(command, question.ID) {
				s.book.answered(tag)
			}
		}
	}
}

// answers reports whether an answer was taken. The test is itself the asking client of some ways, whose
// descendants may not answer, so the command runs as an orphan.
func (s *soak) answers(command, id string) bool {
	p := s.spawn("sh", "-c", `(mcpbridge "$0" "$1" && echo taken) &`, command, id)
	_ = p.Wait()
	return slices.Contains(strings.Fields(p.stdout.String()), "taken")
}

func (s *soak) noQuestionIsLeft() {
	testkit.Eventually(s.t, "the end of all questions", func() bool { return len(s.openQuestions()) == 0 })
}
