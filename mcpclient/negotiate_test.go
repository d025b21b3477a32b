package mcpclient_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func TestTheBestCommonVersionIsFound(t *testing.T) {
	for name, test := range map[string]struct{ toProbe, toOtherHandshakes, want string }{
		"in the probe's result": {
			toProbe: result(`"supportedVersions":["2099-01-01","2025-03-26","2025-06-18"],"capabilities":{}`),
			want:    "2025-06-18",
		},
		"in the probe's error": {
			toProbe: "400 " + failure(-32022, `"message":"Unsupported","data":{"supported":["2025-03-26"]}`),
			want:    "2025-03-26",
		},
		"in the handshake's error": {
			toOtherHandshakes: failure(-32602, `"message":"Unsupported","data":{"supported":["2024-11-05"],"requested":"2025-11-25"}`),
			want:              "2024-11-05",
		},
		"in a sentence without an id": {
			toOtherHandshakes: `400 "id":null,` + failure(-32000, `"message":"2025-11-25 is too new; use 2025-03-26"`),
			want:              "2025-03-26",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script(func(method string, params json.RawMessage) string {
				switch {
				case method == "server/discover":
					return test.toProbe
				case method == "initialize" && rawjson.Text(params, "protocolVersion") != test.want:
					return test.toOtherHandshakes
				}
				return ""
			}).onBoth(t, func(t *testing.T, c *client) {
				testkit.Must(c.Ready(t.Context()))
				testkit.Equal(t, c.Status().Protocol, test.want)
			})
		})
	}
}

func TestAPlainerHandshakeStillOffersQuestions(t *testing.T) {
	t.Parallel()
	script(func(method string, params json.RawMessage) string {
		if method == "initialize" && string(rawjson.Get(params, "capabilities", "elicitation")) != "{}" {
			return "500 " + failure(-32603, `"message":"Unrecognized field \"form\""`)
		}
		return ""
	}).onBoth(t, func(t *testing.T, c *client) {
		testkit.Expect(t, c.has("t"), "the tool t; the status is %+v", c.Status())
	})
}

func TestARefusedHandshakeGivesTheServersReason(t *testing.T) {
	for _, status := range []string{"200", "400", "403", "500"} {
		t.Run(status, func(t *testing.T) {
			t.Parallel()
			script(func(string, json.RawMessage) string {
				return status + ` "id":null,` + failure(-32000, `"message":"X-Tenant is missing"`)
			}).onBoth(t, func(t *testing.T, c *client) {
				_, err := c.Call(t.Context(), mcpclient.Call{Tool: &mcpclient.Tool{Name: "t"}})
				testkit.Fails(t, err, "not run", "X-Tenant is missing", "!check the URL")
			})
		})
	}
}

func TestAServerOfALaterVersionIsNamed(t *testing.T) {
	t.Parallel()
	script(func(method string, _ json.RawMessage) string {
		if method == "server/discover" {
			return result(`"supportedVersions":["2099-01-01"],"capabilities":{}`)
		}
		return failure(-32601, `"message":"Method not found"`)
	}).onBoth(t, func(t *testing.T, c *client) {
		_, err := c.Ready(t.Context())
		testkit.Fails(t, err, "2099-01-01")
	})
}

func TestAWebPageIsNoServer(t *testing.T) {
	t.Parallel()
	_, err := open(t, mcpclient.Config{Name: "s", URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
		_, _ = w.Write([]byte("<html>Our docs</html>"))
	}))}).Ready(t.Context())
	testkit.Fails(t, err, "405", "check the URL")
}

func TestAnErrorWithoutAnIDOnStdio(t *testing.T) {
	stray := `"id":null,` + failure(-32600, `"message":"the words"`)
	t.Run("answers the only call", func(t *testing.T) {
		t.Parallel()
		c := script(func(method string, _ json.RawMessage) string {
			return map[string]string{"tools/call": stray}[method]
		}).overStdio(t)
		_, err := c.call("t", "{}")
		testkit.Fails(t, err, "error -32600: the words")
	})
	t.Run("is no answer if it may be for a notification", func(t *testing.T) {
		t.Parallel()
		c := script(func(method string, _ json.RawMessage) string {
			return map[string]string{"notifications/initialized": stray}[method]
		}).overStdio(t)
		testkit.Expect(t, c.has("t"), "the tool t; the status is %+v", c.Status())
		testkit.Contains(t, strings.Join(c.Status().Stderr, " "), "the words")
	})
	t.Run("explains a timeout if it may be for either of two calls", func(t *testing.T) {
		t.Parallel()
		waiting := make(chan struct{})
		c := script(func(method string, params json.RawMessage) string {
			if rawjson.Bool(params, "arguments", "first") {
				close(waiting)
				return `"id":"another","result":{}`
			}
			return map[string]string{"tools/call": stray, "tools/list": result(`"tools":[{"name":"t","annotations":{"readOnlyHint":true}}]`)}[method]
		}).overStdio(t)
		go func() { _, _ = c.call("t", `{"first":true}`) }()
		<-waiting
		_, err := c.try(t.Context(), "t", "{}", mcpclient.Call{Timeout: time.Second})
		testkit.Is(t, err, mcpclient.ErrTimeout)
		testkit.Fails(t, err, "the words", "outcome is unknown")
	})
}
