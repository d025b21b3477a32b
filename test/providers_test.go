package test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	vertexModels = "/base/v1/projects/acme/locations/us-east5/publishers/anthropic/models/"
	haikuRequest = `{"model":"claude-haiku-4-5","max_tokens":99,"messages":[{"role":"user","content":"go"}]}`
)

var clouds = map[string]struct {
	right, wrong         []string // credentials
	stream, whole, count string   // what the mock sees of claude-haiku-4-5
}{
	"bedrock": {
		right:  []string{"AWS_ACCESS_KEY_ID=AKIDMOCK", "AWS_SECRET_ACCESS_KEY=" + awsSecret, "AWS_SESSION_TOKEN=" + awsSession},
		wrong:  []string{"AWS_ACCESS_KEY_ID=AKIDMOCK", "AWS_SECRET_ACCESS_KEY=secret-wrong", "AWS_SESSION_TOKEN=" + awsSession},
		stream: "/eu.anthropic.claude-haiku-4-5-20251001-v1:0/invoke-with-response-stream ",
		whole:  "/eu.anthropic.claude-haiku-4-5-20251001-v1:0/invoke ",
		count:  "/anthropic.claude-haiku-4-5-20251001-v1:0/count-tokens ",
	},
	"vertex": {
		right:  []string{"CLOUDSDK_AUTH_ACCESS_TOKEN=" + cloudToken},
		wrong:  []string{"CLOUDSDK_AUTH_ACCESS_TOKEN=secret-wrong"},
		stream: vertexModels + "claude-haiku-4-5@20251001:streamRawPredict ",
		whole:  vertexModels + "claude-haiku-4-5@20251001:rawPredict ",
		count:  vertexModels + `count-tokens:rawPredict "claude-haiku-4-5@20251001"`,
	},
	"foundry": {
		right:  []string{"ANTHROPIC_FOUNDRY_API_KEY=secret-foundry-key"},
		wrong:  []string{"ANTHROPIC_FOUNDRY_API_KEY=secret-wrong"},
		stream: `/base/v1/messages "claude-haiku-4-5"`,
		whole:  `/base/v1/messages "claude-haiku-4-5"`,
		count:  `/base/v1/messages/count_tokens "claude-haiku-4-5"`,
	},
}

func streamed(request string) string { return `{"stream":true,` + request[1:] }

func TestProviderServesTheLoop(t *testing.T) {
	t.Parallel()
	for provider, cloud := range clouds {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			m, bare := newCloud(fakeUser(t, object{"provider": provider}), provider)
			u := bare.with(cloud.right...)
			u.play(standin.Use("a__env", "{}"), standin.Say("Done."))
			testkit.Contains(t, u.ok("ask", "--yes", "-m", "claude-haiku-4-5", "go"), "Done.")
			testkit.Contains(t, u.lastRequest().Last().String(), "pid=", "!secret-")
			testkit.Equal(t, strings.Count(m.seen.String(), cloud.stream), 2)
			socket := u.dial()
			testkit.Contains(t, u.ok("doctor"), provider+" uses ", "!secret-")

			// The daemon was started with the right credentials, and lends them to nobody.
			bare.start("ask", "go").exits(1, "not signed in")
			bare.with(cloud.wrong...).start("ask", "go").exits(1, "403", "wrong token", "[hidden]", "!secret-")
			testkit.Contains(t, bare.dial().call("run", `{"prompt":"go"}`), "not signed in")
			testkit.Contains(t, socket.call("run", `{"prompt":"go"}`), "Done.")
			testkit.Contains(t, socket.call("run", `{"prompt":"go","env":{"OTHER":"1"}}`), "Done.")
			testkit.Contains(t, socket.call("run", `{"prompt":"go","api_key":"k"}`), "takes no api_key")
			elsewhere := object{"ANTHROPIC_" + strings.ToUpper(provider) + "_BASE_URL": m.URL + "/base"}
			testkit.Contains(t, socket.call("run", encode(object{"prompt": "go", "env": elsewhere})), "not signed in")

			before := m.seen.String()
			testkit.Contains(t, u.ok("ask", "--provider", "anthropic", "go"), "Done.")
			testkit.Equal(t, m.seen.String(), before)
			u.stateLacks("secret-")
		})
	}
}

func TestProviderServesTheEndpoint(t *testing.T) {
	t.Parallel()
	for provider, cloud := range clouds {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			m, u := newCloud(fakeUser(t, object{"permissions": object{"allow": []string{"a__env"}}}), provider)
			_, url := u.with(cloud.right...).serve("--provider", provider)
			testkit.Contains(t, post(t, url+"/v1/messages", haikuRequest), `"text":"Done."`)
			testkit.Contains(t, m.seen.String(), cloud.whole)
			testkit.Contains(t, post(t, url+"/v1/messages", streamed(haikuRequest)), "event: message_start\ndata: {", "event: message_stop\n")
			testkit.Contains(t, m.seen.String(), cloud.stream)
			for _, request := range []string{haikuRequest, toolsetRequest("a")} {
				count := strings.Replace(request, `"max_tokens":99,`, "", 1)
				testkit.Contains(t, post(t, url+"/v1/messages/count_tokens", count), `{"input_tokens":`)
			}
			testkit.Contains(t, m.seen.String(), cloud.count)
			for _, request := range []string{toolsetRequest("a"), streamed(toolsetRequest("a"))} {
				u.play(standin.Use("a__env", "{}"), standin.Say("Done."))
				testkit.Contains(t, post(t, url+"/v1/messages", request), "mcp_tool_result", "pid=", "end_turn")
			}
			testkit.Contains(t, post(t, url+"/v1/models", ""), "not_found_error", provider)
			testkit.Contains(t, post(t, url+"/v1/messages", `{"model":".."}`), "invalid_request_error")

			_, refused := newCloud(fakeUser(t, object{"provider": provider}), provider)
			_, url = refused.with(cloud.wrong...).serve()
			for _, request := range []string{haikuRequest, toolsetRequest("a")} {
				testkit.Contains(t, post(t, url+"/v1/messages", request), "wrong token", "[hidden]", "!secret-")
			}
		})
	}
}

func TestProviderTakesStoredSecretsOnlyToTheStoredURL(t *testing.T) {
	t.Parallel()
	for provider, cloud := range clouds {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			m, u := newCloud(fakeUser(t, nil), provider)
			urlName := "ANTHROPIC_" + strings.ToUpper(provider) + "_BASE_URL"
			u.storeSecret(urlName, m.URL+"/base")
			for _, variable := range cloud.right {
				name, value, _ := strings.Cut(variable, "=")
				u.storeSecret(name, value)
			}
			testkit.Contains(t, u.without(urlName).ok("ask", "--provider", provider, "go"), "Done.")
			testkit.Contains(t, m.seen.String(), "claude-sonnet-5-6")
			u.start("ask", "--provider", provider, "go").exits(1, "not signed in")
		})
	}
}

func TestProviderSignsInByFilesAndCommands(t *testing.T) {
	t.Parallel()
	keys := encode(object{"Version": 1, "AccessKeyId": "AKIDMOCK", "SecretAccessKey": awsSecret, "SessionToken": awsSession})
	const saved = "aws_access_key_id = AKIDMOCK\naws_secret_access_key=" + awsSecret + "\naws_session_token = " + awsSession + "\n"
	for name, prepare := range map[string]func(*mockCloud, *user) *user{
		"bedrock token": func(_ *mockCloud, u *user) *user { return u.with("AWS_BEARER_TOKEN_BEDROCK=" + cloudToken) },
		"bedrock profile": func(_ *mockCloud, u *user) *user {
			testkit.Write(u.t, u.home+"/.aws/credentials", "[default]\naws_access_key_id=A\naws_secret_access_key=B\n[work]\n"+saved)
			testkit.Write(u.t, u.home+"/.aws/config", "# ours\n[profile work] ; at the office\nregion = eu-west-1\ns3 =\n  region = us-east-1\n")
			return u.without("AWS_REGION").with("AWS_PROFILE=work")
		},
		"bedrock spellings": func(_ *mockCloud, u *user) *user {
			testkit.Write(u.t, u.home+"/conf", "[profile \"my q\"]\nREGION: eu-west-1\n")
			testkit.Write(u.t, u.home+"/keys", "[my q]\n"+strings.Replace(saved, "aws_access_key_id =", "AWS_ACCESS_KEY_ID:", 1))
			return u.without("AWS_REGION").with("AWS_DEFAULT_PROFILE=my q", "AWS_CONFIG_FILE=~/conf", "AWS_SHARED_CREDENTIALS_FILE=~/keys")
		},
		"bedrock endpoint": func(m *mockCloud, u *user) *user {
			return u.without("ANTHROPIC_BEDROCK_BASE_URL").with("AWS_BEARER_TOKEN_BEDROCK="+cloudToken,
				"AWS_ENDPOINT_URL_BEDROCK_RUNTIME="+m.URL+"/base", "AWS_ENDPOINT_URL="+m.URL+"/other")
		},
		"bedrock process": func(_ *mockCloud, u *user) *user {
			testkit.Write(u.t, u.home+"/.aws/config", "[default]\ncredential_process = "+u.script("keys", "echo '"+keys+"'"))
			return u
		},
		"bedrock role": func(_ *mockCloud, u *user) *user {
			testkit.Write(u.t, u.home+"/.aws/config", "[default]\nrole_arn = arn:aws:iam::1:role/r\nsource_profile = default\n")
			testkit.Write(u.t, u.home+"/.aws/credentials", "[default]\naws_access_key_id=A\naws_secret_access_key=B\n")
			u.script("bin/aws", "echo '"+keys+"'")
			return u
		},
		"vertex key": func(m *mockCloud, u *user) *user {
			testkit.Write(u.t, u.dir+"/key.json", m.serviceAccount())
			return u.with("GOOGLE_APPLICATION_CREDENTIALS=key.json", "PWD="+u.dir)
		},
		"vertex user": func(m *mockCloud, u *user) *user {
			path := testkit.Write(u.t, u.home+"/.config/gcloud/application_default_credentials.json", m.authorizedUser("secret-stale"))
			u.start("ask", "--provider", "vertex", "go").exits(1, "Google gave no token", "[hidden]", "!secret-")
			testkit.Write(u.t, path, m.authorizedUser("secret-refresh"))
			return u
		},
		"vertex gcloud": func(_ *mockCloud, u *user) *user {
			u.script("bin/gcloud", "echo "+cloudToken)
			return u
		},
		"foundry az": func(_ *mockCloud, u *user) *user {
			u.script("bin/az", "echo "+cloudToken)
			return u
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			provider := strings.Fields(name)[0]
			m, u := newCloud(fakeUser(t, nil), provider)
			u = prepare(m, u)
			for range 2 {
				testkit.Contains(t, u.ok("ask", "--provider", provider, "go"), "Done.")
			}
			testkit.Equal(t, strings.Count(m.seen.String(), "/base/"), 2)
			testkit.AtMost(t, strings.Count(m.seen.String(), "/token"), 1)
		})
	}
}

func TestProviderBedrockRetriesAnExceptionAndSignsAnARN(t *testing.T) {
	t.Parallel()
	m, u := newCloud(fakeUser(t, object{"provider": "bedrock"}), "bedrock")
	u = u.with(clouds["bedrock"].right...)
	const arn = "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-sonnet-5-6"
	u.play(standin.Turn{Break: "error"}, standin.Say("Done."))
	u.start("ask", "-m", arn, "go").exits(0, "throttlingException: slow down", "Done.")
	testkit.Equal(t, strings.Count(m.seen.String(), arn+"/invoke-with-response-stream"), 2)
}

func TestProviderMistakesAreNamed(t *testing.T) {
	t.Parallel()
	m, u := newCloud(fakeUser(t, nil), "bedrock")
	u.start("ask", "--provider", "aws", "go").exits(2, "anthropic, bedrock, vertex, foundry")
	u.start("serve", "--provider", "bedrock").ends(2, "--listen")
	for variable, advice := range map[string]string{
		"AWS_REGION=not/a/region":    "set AWS_REGION",
		"AWS_PROFILE=missing":        "check AWS_PROFILE",
		"AWS_ACCESS_KEY_ID=AKIDMOCK": "set both",
	} {
		u.with(variable).start("ask", "--provider", "bedrock", "go").exits(2, advice)
	}
	testkit.Equal(t, m.seen.String(), "")
	testkit.Equal(t, len(u.api.Requests()), 0)
}

func TestProviderOfAProjectNeedsTrust(t *testing.T) {
	t.Parallel()
	m, u := newCloud(fakeUser(t, nil), "foundry")
	u = u.with(clouds["foundry"].right...).folder("clone")
	testkit.Write(t, u.dir+"/.mcp.json", `{"mcpServers":{},"provider":"foundry"}`)
	u.start("ask", "go").exits(2, "no provider to use", "mcpbridge trust")
	testkit.Equal(t, m.seen.String(), "")
	u.start("trust", "--yes").exits(0, `provider: "foundry"`)
	u.ok("ask", "go")
	testkit.Contains(t, m.seen.String(), "/base/v1/messages")

	inner := u.folder("clone/inner")
	testkit.Write(t, inner.dir+"/.mcp.json", `{"mcpServers":{}}`)
	inner.start("ask", "go").exits(2, u.dir+"/.mcp.json", `names "foundry"`)
	_, url := u.serve()
	for _, edited := range []string{`{"mcpServers":{},"provider":"foundry","model":"m"}`, `{"mcpServers":{}}`, `{`} {
		testkit.Write(t, u.dir+"/.mcp.json", edited)
		u.start("ask", "go").exits(2, `names "foundry"`, "--provider")
		testkit.Contains(t, post(t, url+"/v1/messages", haikuRequest), "no provider to use")
	}
	testkit.Equal(t, len(u.api.Requests()), 1)
	testkit.Contains(t, u.ok("ask", "--provider", "anthropic", "go"), "Done.")
	testkit.Write(t, u.dir+"/.mcp.json", `{"mcpServers":{}}`)
	u.start("trust", "--yes").exits(0, `provider "foundry"`)
	testkit.Contains(t, u.ok("ask", "go"), "Done.")
}

func TestASpendLimitIsNotRetried(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	const body = `{"type":"error","error":{"type":"rate_limit_error","message":"spent","details":{"error_code":"contract_spend_limit_reached"}}}`
	u.play(standin.Turn{Status: 429, Body: body}, standin.Say("Done."))
	u.start("ask", "go").exits(1, "spent")
	testkit.Equal(t, len(u.api.Requests()), 1)
}

func TestTheEndpointReadsACompressedRequest(t *testing.T) {
	t.Parallel()
	_, url := fakeUser(t, nil).serve()
	send := func(encoding, text string) string {
		var body bytes.Buffer
		packer := gzip.NewWriter(&body)
		testkit.Must(io.WriteString(packer, text))
		testkit.Equal(t, packer.Close(), nil)
		request := testkit.Must(http.NewRequestWithContext(t.Context(), "POST", url+"/v1/messages", &body))
		request.Header = http.Header{"X-Api-Key": {"the-token"}, "Anthropic-Version": {"2023-06-01"}, "Content-Encoding": {encoding}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		return response.Status + string(testkit.Must(io.ReadAll(response.Body)))
	}
	testkit.Contains(t, send("gzip", toolsetRequest("a")), "200 OK", "Done.")
	testkit.Contains(t, send("gzip", haikuRequest), "200 OK", "Done.")
	testkit.Contains(t, send("br", haikuRequest), "415", "use gzip")
	testkit.Contains(t, send("gzip", strings.Repeat(" ", 65<<20)), "request_too_large")
}

func TestAGatewayWithATokenNeverGetsTheKey(t *testing.T) {
	t.Parallel()
	g := newQuotingGateway(t)
	u := g.shell(fakeUser(t, nil)).with("ANTHROPIC_API_KEY=" + standin.Key)
	_, url := u.serve()
	g.check(t, post(t, url+"/v1/messages", haikuRequest))
	ask := u.start("ask", "go")
	ask.exits(1)
	g.check(t, ask.stderr.String())
}
