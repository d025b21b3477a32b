package test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestMCPGuards(t *testing.T) {
	t.Parallel()
	_, c := fakeUser(t, nil).serveMCP()
	origin := strings.TrimSuffix(c.url, "/mcp")
	for _, path := range []string{"", "/a", "?search=1"} {
		c := c.at(c.url + path)
		c.listTools().is(http.StatusOK, `"tools"`)
		c.withHeader("Origin", origin).listTools().is(http.StatusOK)
		c.withToken("wrong").listTools().is(http.StatusUnauthorized, "Authorization: Bearer")
		c.withToken("").send(http.MethodGet, "").is(http.StatusUnauthorized)
		for _, foreign := range []string{"null", "http://page.example", "http://127.0.0.1"} {
			c.withHeader("Origin", foreign).listTools().is(http.StatusForbidden)
		}
		rebound := c.withHeader("Host", "page.example")
		rebound.withHeader("Origin", "http://page.example").listTools().is(http.StatusForbidden)
	}
	c.at(origin+"/v1/models").withHeader("Origin", origin).send(http.MethodGet, "").is(http.StatusForbidden)
}

func TestMCPBadRequests(t *testing.T) {
	t.Parallel()
	_, c := fakeUser(t, nil).serveMCP()
	c.send(http.MethodPost, "{").is(http.StatusBadRequest, "-32700")
	for _, body := range []string{"[]", `[{"id":1,"method":"ping"}]`, "7", `{"id":{},"method":"ping"}`} {
		c.send(http.MethodPost, body).is(http.StatusBadRequest, "one JSON-RPC message")
	}
	c.post(object{"id": 1, "method": "ping"}).is(http.StatusBadRequest, "begin with initialize")
	c.post(object{"method": "initialize"}).is(http.StatusBadRequest)
	c.send(http.MethodGet, "").is(http.StatusMethodNotAllowed)
	c.at(c.url+"/b").listTools().is(http.StatusNotFound, "there are: a")
	c.at(c.url+"/a?search=1").listTools().is(http.StatusBadRequest, "/mcp?search=1")

	session := c.inSession()
	news := session.listen()
	session.at(c.url + "/a").listTools().is(http.StatusNotFound)
	session.send(http.MethodDelete, "").is(http.StatusOK)
	news.is(http.StatusOK)
	session.listTools().is(http.StatusNotFound, "begin a new one")
	session.send(http.MethodGet, "").is(http.StatusNotFound)
	session.send(http.MethodDelete, "").is(http.StatusNotFound)
}

func TestMCPProfileTokenStaysInside(t *testing.T) {
	t.Parallel()
	u := newUser(t).withProfiles(object{"ci": set(onlyA(), "token", "ci-token")})
	_, owner := u.serveMCP()
	ci := owner.withToken("ci-token")
	for _, c := range []*rawClient{ci, ci.inSession()} {
		c.listTools().is(http.StatusOK, "a__echo", "!secret")
		testkit.Contains(t, c.call("secret__echo", object{}), "no tool is named")
		testkit.Contains(t, c.call("secre__echo", object{}), "no tool is named", "!secret")
	}
	ci.at(ci.url+"/secret").listTools().is(http.StatusNotFound, "there are: a")
	ci.at(ci.url+"/b").listTools().is(http.StatusNotFound, "!secret")

	session := owner.inSession()
	session.withToken("ci-token").listTools().is(http.StatusNotFound)
	session.withToken("ci-token").send(http.MethodDelete, "").is(http.StatusNotFound)
	session.listTools().is(http.StatusOK, "secret__echo")

	owner, ci = owner.at(owner.url+"?search=1"), ci.at(ci.url+"?search=1")
	ci.listTools().is(http.StatusOK, "!secret")
	testkit.Contains(t, ci.call("bridge__search_tools", object{"query": "echo"}), "a__echo", "!secret")
	testkit.Contains(t, ci.call("bridge__call_tool", object{"name": "secret__echo"}), "no tool is named")
	cut := owner.call("bridge__call_tool", object{"name": "a__big", "arguments": object{"tag": "word ", "n": 100_000}})
	id := regexp.MustCompile(`with id \\"(\w+)`).FindStringSubmatch(cut)
	if id == nil {
		t.Fatalf("no stored result in …%s", strings.ReplaceAll(cut, "word ", ""))
	}
	testkit.Contains(t, owner.call("bridge__read_result", object{"id": id[1]}), "word word")
	testkit.Contains(t, ci.call("bridge__read_result", object{"id": id[1]}), "no stored result", "!word word")
}

func answered(tool string, arguments object, state string, answer object) object {
	responses := object{"mcpbridge": answer}
	return object{"name": tool, "arguments": arguments, "requestState": state, "inputResponses": responses}
}

func accepted() object { return object{"action": "accept", "content": object{}} }

// writesOfX counts the runs of a fake server's tool with the tag x.
func (u *user) writesOfX() int {
	return strings.Count(testkit.Read(u.journal), "start x\n")
}

func TestMCPApprovalInRounds(t *testing.T) {
	t.Parallel()
	u := newUser(t).withProfiles(object{"ci": set(onlyA(), "token", "ci-token")})
	_, c := u.serveMCP()
	arguments := object{"tag": "x"}
	testkit.Contains(t, c.call("a__write", arguments), `"isError":true`, "a__write", "permissions.allow")

	c = c.takingQuestions()
	state := c.beginCall("a__write", arguments).requestState()
	repeat := answered("a__write", arguments, state, accepted())
	for _, wrong := range []*rawAnswer{
		c.withToken("ci-token").begin("tools/call", repeat),
		c.at(c.url+"?client=other").begin("tools/call", repeat),
		c.begin("tools/call", answered("a__write", arguments, state+"A", accepted())),
		c.begin("tools/call", answered("a__write", object{"tag": "y"}, state, accepted())),
		c.begin("tools/call", answered("secret__write", arguments, state, accepted())),
	} {
		wrong.is(http.StatusBadRequest, "no call waits")
	}
	testkit.Contains(t, testkit.Read(u.journal), "!start")
	c.begin("tools/call", repeat).is(http.StatusOK, "did x")
	c.begin("tools/call", repeat).is(http.StatusBadRequest, "no call waits")

	state = c.beginCall("a__write", arguments).requestState()
	state = c.begin("tools/call", answered("a__write", arguments, state, nil)).requestState()
	declined := answered("a__write", arguments, state, object{"action": "decline"})
	c.begin("tools/call", declined).is(http.StatusOK, `"isError":true`)
	testkit.Equal(t, u.writesOfX(), 1)
}

func TestMCPCallThatEndsDuringAQuestionTellsHow(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, allowing("*"))
	_, c := u.serveMCP()
	c = c.takingQuestions()
	state := c.beginCall("a__elicit", object{}).requestState()
	testkit.Equal(t, syscall.Kill(u.statusOf("a").PID, syscall.SIGKILL), nil)
	testkit.Eventually(t, "the call's end", func() bool { return strings.Contains(u.ok("calls"), "a__elicit") })
	repeat := answered("a__elicit", object{}, state, accepted())
	c.begin("tools/call", repeat).is(http.StatusOK, `"isError":true`, "!no call waits")
}

func TestMCPApprovalInASession(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	_, c := u.serveMCP()
	testkit.Contains(t, c.inSession().call("a__write", object{"tag": "x"}), `"isError":true`, "permissions.allow")

	ann, bob := c.takingQuestions().inSession(), c.takingQuestions().inSession()
	call := ann.beginCall("a__write", object{"tag": "x"})
	bob.post(object{"id": call.questionID(), "result": accepted()}).is(http.StatusAccepted)
	ann.post(object{"id": call.questionID(), "result": object{"action": "decline"}}).is(http.StatusAccepted)
	call.is(http.StatusOK, `"isError":true`)
	testkit.Equal(t, u.writesOfX(), 0)

	call = ann.beginCall("a__write", object{"tag": "x"})
	ann.post(object{"id": call.questionID(), "result": set(accepted(), "content", object{"remember": true})})
	call.is(http.StatusOK, "did x")
	testkit.Contains(t, ann.call("a__write", object{"tag": "y"}), "did y")
	bob.beginCall("a__write", object{"tag": "z"}).await("Allow a__write")
}

func TestMCPClientsWithTheSameIDs(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	_, c := u.serveMCP()
	ann, bob := c.inSession(), c.inSession()
	var calls []*rawAnswer
	for i, client := range []*rawClient{ann, bob, c, c} {
		calls = append(calls, client.beginCall("a__progress", object{"n": i + 2, "ms": 20}))
	}
	for i, call := range calls {
		testkit.Equal(t, strings.Count(call.whole(), `"progressToken":"p"`), i+2)
	}

	release := u.home + "/release"
	calls = nil
	for i, client := range []*rawClient{ann, bob, c, c} {
		calls = append(calls, client.beginCall("a__read", object{"tag": fmt.Sprint(i), "until": release}))
		testkit.Await(t, u.journal, fmt.Sprint("start ", i))
	}
	ann.post(object{"method": "notifications/cancelled", "params": object{"requestId": 1}}).is(http.StatusAccepted)
	calls[2].hangUp()
	testkit.Await(t, u.journal, "cancelled 0")
	testkit.Await(t, u.journal, "cancelled 2")
	calls[0].is(http.StatusOK, `!"id"`)
	testkit.Write(t, release, "")
	calls[1].is(http.StatusOK, "did 1")
	calls[3].is(http.StatusOK, "did 3")
}

func TestMCPEntryThatIsTheBridge(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	_, c := u.serveMCP()
	self := object{"url": c.url, "headers": object{"Authorization": "Bearer the-token"}}
	u.configure(object{"a": u.fake(), "self": self}, nil)
	c.listTools().is(http.StatusOK, "a__echo", "!self__")
	testkit.Contains(t, c.at(c.url+"/self").listTools().whole(), "this bridge's own")
}
