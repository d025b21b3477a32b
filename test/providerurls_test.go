package test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestProviderCommandsGetTheCallersVariables(t *testing.T) {
	t.Parallel()
	_, u := newCloud(fakeUser(t, object{"provider": "bedrock"}), "bedrock")
	script := u.script("keys", `echo "$VAULT_ROLE" >>"$HOME/roles"; echo `+cloudToken)
	testkit.Write(t, u.home+"/.aws/config", "[default]\ncredential_process = "+script)
	for i, role := range []string{"admin", "admin", "reader"} {
		u.with("VAULT_ROLE="+role, fmt.Sprint("SHLVL=", i)).ok("ask", "go")
	}
	testkit.Equal(t, string(testkit.Must(os.ReadFile(u.home+"/roles"))), "admin\nreader\n")
}

func TestProviderGetsTheSDKsVersionUnlessTheBodyHasOne(t *testing.T) {
	t.Parallel()
	for provider, old := range map[string]string{"bedrock": "bedrock-2023-05-31", "vertex": "vertex-2023-10-16"} {
		m, u := newCloud(fakeUser(t, object{"provider": provider}), provider)
		u = u.with(clouds[provider].right...)
		_, url := u.serve()
		u.ok("ask", "go")
		post(t, url+"/v1/messages", `{"anthropic_version":"own",`+haikuRequest[1:])
		post(t, url+"/v1/messages", haikuRequest)
		testkit.Equal(t, m.versions.String(), "2026-10-21\nown\n"+old+"\n")
	}
}

func TestProviderBaseURLsAndErrorsInStreams(t *testing.T) {
	t.Parallel()
	for provider, path := range map[string]string{
		"anthropic": "/a/v1/messages",
		"foundry":   "/a/v1/messages",
		"vertex":    "/a" + strings.TrimPrefix(vertexModels, "/base") + "claude-haiku-4-5@20251001:streamRawPredict",
		"bedrock":   "/a/v1/model/eu.anthropic.claude-haiku-4-5-20251001-v1:0/invoke-with-response-stream",
	} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				quote := fmt.Sprint("at ", r.URL.Path, "?", r.URL.RawQuery, " with ", r.Header)
				if provider == "bedrock" {
					w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
					_, _ = w.Write(awsFrame(encode(object{"message": quote}), ":message-type", "exception", ":exception-type", "validationException"))
					return
				}
				w.Header().Set("Content-Type", "text/event-stream")
				failure := object{"type": "error", "error": object{"type": "invalid_request_error", "message": quote}}
				_, _ = fmt.Fprintf(w, "event: error\ndata: %s\n\n", encode(failure))
			}))
			defer gateway.Close()
			_, u := newCloud(fakeUser(t, object{"provider": provider, "limits": object{"retries": 1}}), provider)
			name := strings.Replace("ANTHROPIC_"+strings.ToUpper(provider)+"_BASE_URL", "ANTHROPIC_ANTHROPIC", "ANTHROPIC", 1)
			base := strings.Replace(gateway.URL, "//", "//me:secret-word@", 1) + "/a/v1/?key=q"
			u = u.with(clouds[provider].right...).with("ANTHROPIC_API_KEY=secret-key", name+"="+base)
			want := []string{"at " + path + "?key=q with", "[hidden]", "!secret-", "!" + base64.StdEncoding.EncodeToString([]byte("me:secret-word"))}
			if provider == "anthropic" {
				u = u.with("ANTHROPIC_API_KEY=") // which would take that header
				want = append(want, "Authorization:[Basic [hidden]]")
			}
			_, url := u.serve()
			testkit.Contains(t, post(t, url+"/v1/messages", streamed(haikuRequest)), want...)
			u.start("ask", "-m", "claude-haiku-4-5", "go").exits(1, want...)
		})
	}
}
