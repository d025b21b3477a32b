package mcpclient_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func names(listing *mcpclient.Listing) string {
	var all []string
	for _, tool := range listing.Tools {
		all = append(all, tool.Name)
	}
	return strings.Join(append(all, listing.Skipped...), " ")
}

func TestAnEmptyCursor(t *testing.T) {
	first := result(`"tools":[{"name":"a"}],"nextCursor":""`)
	for name, test := range map[string]struct{ next, want string }{
		"leads to a page":     {result(`"tools":[{"name":"b"}]`), "a b"},
		"is taken for none":   {first, "a"},
		"is refused":          {failure(-32602, `"message":"Invalid cursor"`), "a"},
		"leads to empty ones": {result(`"tools":[],"nextCursor":""`), "a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := asModern(func(_ string, params json.RawMessage) string {
				if rawjson.Get(params, "cursor") == nil {
					return first
				}
				return test.next
			}).overHTTP(t)
			testkit.Equal(t, names(testkit.Must(c.Ready(t.Context()))), test.want)
		})
	}
}

func TestAListingLivesForItsTTL(t *testing.T) {
	t.Parallel()
	var answer atomic.Value
	list := func(tool string, ttl int) {
		answer.Store(result(fmt.Sprintf(`"tools":[{"name":%q}],"ttlMs":%d`, tool, ttl)))
	}
	c := asModern(func(string, json.RawMessage) string { return answer.Load().(string) }).overHTTP(t)
	show := func() *mcpclient.Listing { return testkit.Must(c.Show(t.Context())) }

	list("a", 0)
	first := show()
	testkit.Expect(t, show() == first, "the same listing as at first") // so that its definitions are not made again

	list("b", 3_600_000)
	testkit.Equal(t, names(show()), "b")
	list("c", 0)
	testkit.Equal(t, names(show()), "b")
}

func TestAStaleListingIsShownIfItsServerFails(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	c := asModern(func(string, json.RawMessage) string {
		if down.Load() {
			return `502 "id":null`
		}
		return result(oneTool + `,"ttlMs":0`)
	}).overHTTP(t)
	testkit.Must(c.Show(t.Context()))
	down.Store(true)
	testkit.Equal(t, names(testkit.Must(c.Show(t.Context()))), "t")
}

func TestAnUnknownResultTypeIsAnError(t *testing.T) {
	for _, odd := range []string{"tools/list", "tools/call"} {
		t.Run(odd, func(t *testing.T) {
			t.Parallel()
			asModern(func(method string, _ json.RawMessage) string {
				return map[string]string{odd: result(`"resultType":"deferred"`)}[method]
			}).onBoth(t, func(t *testing.T, c *client) {
				_, err := c.call("t", "{}")
				testkit.Fails(t, err, `type "deferred"`)
			})
		})
	}
}

func TestAnAppsOwnToolsAreNotOffered(t *testing.T) {
	t.Parallel()
	c := script(func(method string, _ json.RawMessage) string {
		return map[string]string{"tools/list": result(`"tools":[
			{"name":"both","_meta":{"ui":{"visibility":["app","model"]}}},
			{"name":"usual","_meta":{"ui":{"resourceUri":"ui://x"}}},
			{"name":"button","_meta":{"ui":{"visibility":["app"]}}}]`)}[method]
	}).overHTTP(t)
	listing := testkit.Must(c.Ready(t.Context()))
	testkit.Contains(t, names(listing), `both usual tool 3 "button"`, "not for a model")
	testkit.Expect(t, listing.Tool("button") == nil, "no tool named button")
}

func TestACallIsSentAgainWithHeadersThatItsToolHasSinceDeclared(t *testing.T) {
	t.Parallel()
	var declared atomic.Value
	declared.Store("")
	c := open(t, mcpclient.Config{Name: "s", URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, response := asModern(func(method string, _ json.RawMessage) string {
			switch {
			case method == "tools/list":
				return result(fmt.Sprintf(`"tools":[{"name":"t","inputSchema":{"properties":{"region":{"type":"string"%s}}}}]`, declared.Load()))
			case r.Header.Get("Mcp-Param-Region") != "eu":
				return "400 " + failure(-32020, `"message":"Header mismatch"`)
			}
			return result(`"content":[]`)
		}).respond(peek(r))
		answer(status, "application/json", response)(w, r, nil)
	}))})
	_, err := c.call("t", `{"region":"eu"}`)
	testkit.Fails(t, err, "Header mismatch")
	testkit.Must(c.Ready(t.Context()))

	declared.Store(`,"x-mcp-header":"Region"`)
	testkit.Equal(t, testkit.Must(c.call("t", `{"region":"eu"}`)), `{"content":[]}`)
}
