package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	handshakeVersion = "2025-11-25"
	modernVersion    = "2026-07-28"
)

// serverScenarios has, for each version, how many scenarios pass and which do not.
// The fixture alone fails the same, but for tools-call-sampling: the bridge passes no sampling on.
var serverScenarios = map[string]struct {
	passes int
	fails  []string
}{
	handshakeVersion: {29, []string{"tools-call-sampling"}},
	modernVersion: {26, []string{ // the fixture lacks the tools for these
		"server-stateless",
		"input-required-result-basic-elicitation",
		"input-required-result-basic-sampling",
		"input-required-result-basic-list-roots",
		"input-required-result-request-state",
		"input-required-result-multiple-input-requests",
		"input-required-result-multi-round",
		"input-required-result-non-tool-request",
		"input-required-result-result-type",
		"input-required-result-tampered-state",
		"input-required-result-capability-check",
	}},
}

var scenarioLine = regexp.MustCompile(`(?m)^(✓|✗) ([\w-]+): \d+ passed`)

func TestServerConformance(t *testing.T) {
	testkit.Exhaustive(t)
	t.Parallel()
	suite := npm(t, "conformance")
	fixture := filepath.Join(t.TempDir(), "fixture")
	const source = "github.com/mark3labs/mcp-go/examples/conformance"
	if out, err := tool(testkit.Root(), "go", "build", "-o", fixture, source); err != nil {
		t.Fatal(out)
	}
	for version, want := range serverScenarios {
		t.Run(version, func(t *testing.T) {
			u := newUser(t)
			address := fmt.Sprint("127.0.0.1:", lastingPort(t))
			u.with("CONFORMANCE_ADDR="+address).daemonize(address, fixture)
			u.configure(object{"fixture": object{"url": "http://" + address + "/mcp"}}, allowing("*"))
			_, endpoint := u.serve()
			run := u.spawn(suite, "server", "--url", addingToken(t, endpoint)+"/mcp/fixture", "--requirements", version)
			_ = run.Wait()

			scored := scoredScenarios(version)
			var passed, failed []string
			for _, match := range scenarioLine.FindAllStringSubmatch(run.stdout.String(), -1) {
				if !slices.Contains(scored, match[2]) {
					continue
				}
				if match[1] == "✓" {
					passed = append(passed, match[2])
				} else {
					failed = append(failed, match[2])
				}
			}
			testkit.Equal(t, strings.Join(failed, "\n"), strings.Join(want.fails, "\n"))
			testkit.Equal(t, len(passed), want.passes)
			if t.Failed() {
				t.Log(run.stdout.String(), run.stderr.String())
			}
		})
	}
}

func scoredScenarios(version string) []string {
	text := testkit.Read(npmDir + "/node_modules/@modelcontextprotocol/conformance/requirements/" + version + ".yaml")
	_, text, _ = strings.Cut(text, "\nserver:")
	text, _, _ = strings.Cut(text, "\nclient:")
	return strings.Fields(text)
}

// addingToken returns the URL of a proxy to the endpoint. Host and Origin pass as they are.
func addingToken(t *testing.T, endpoint string) string {
	proxy := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(endpoint)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer the-token")
		// Or the start of an answer would close the request's body under the proxy.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}
