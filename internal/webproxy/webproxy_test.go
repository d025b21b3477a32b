package webproxy_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/internal/webproxy"
)

// No request is sent: only the choice of a proxy is looked at.
func TestTheCallersVariablesChooseTheProxy(t *testing.T) {
	ctx := webproxy.With(t.Context(), map[string]string{
		"HTTPS_PROXY": "http://upper.test",
		"https_proxy": "http://lower.test",
		"http_proxy":  "http://plain.test",
		"no_proxy":    ".inside.test",
	})
	for address, want := range map[string]string{
		"https://server.test":        "http://upper.test",
		"http://server.test":         "http://plain.test",
		"https://server.inside.test": "<nil>",
		"http://localhost":           "<nil>",
	} {
		t.Run(address, func(t *testing.T) {
			request := testkit.Must(http.NewRequestWithContext(ctx, http.MethodGet, address, nil))
			testkit.Equal(t, fmt.Sprint(testkit.Must(webproxy.FromContext(request))), want)
		})
	}
}

func TestACallerWithoutAProxyDoesNotGetTheDaemons(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://daemon.test")
	request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, "https://server.test", nil))
	testkit.Equal(t, testkit.Must(webproxy.For(map[string]string{})(request)), nil)
}
