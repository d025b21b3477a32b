package test

import (
	"bytes"
	"crypto"
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	awsSecret  = "secret-of-aws"
	awsSession = "secret-session"
	cloudToken = "secret-cloud-token"
)

// A mockCloud checks requests as one provider does, and has the stand-in answer them.
// It uses none of the libraries that the product signs or decodes with.
type mockCloud struct {
	*httptest.Server
	api       *standin.Server
	googleKey func() *rsa.PrivateKey
	// seen has a line for each request that was let in: its path, and its model.
	seen syncBuffer
	// versions has a line for each anthropic_version.
	versions syncBuffer
}

// A cloudCall is a provider's request, and what the Messages API would have been sent.
type cloudCall struct {
	*http.Request
	body     []byte
	fields   map[string]json.RawMessage
	counting bool
	versions io.Writer
}

// newCloud returns a mock, and a user who has its URL but no credentials.
// The providers' own commands are replaced, so none can ask a metadata address.
func newCloud(u *user, provider string) (*mockCloud, *user) {
	m := &mockCloud{api: u.api}
	m.googleKey = sync.OnceValue(func() *rsa.PrivateKey { return testkit.Must(rsa.GenerateKey(rand.Reader, 2048)) })
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := m.serve(provider, w, r); err != nil {
			w.WriteHeader(http.StatusForbidden)
			_, _ = io.WriteString(w, encode(object{"message": fmt.Sprint(err, r.Header)}))
		}
	}))
	u.t.Cleanup(m.Close)
	for _, command := range []string{"aws", "gcloud", "az"} {
		u.script("bin/"+command, "echo not signed in >&2; exit 1")
	}
	return m, u.with("PATH="+u.home+"/bin:"+binDir+":/usr/bin:/bin", "AWS_EC2_METADATA_DISABLED=true",
		"ANTHROPIC_"+strings.ToUpper(provider)+"_BASE_URL="+m.URL+"/base",
		"AWS_REGION=eu-west-1", "CLOUD_ML_REGION=us-east5", "ANTHROPIC_VERTEX_PROJECT_ID=acme")
}

func (m *mockCloud) serve(provider string, w http.ResponseWriter, r *http.Request) error {
	if r.URL.Path == "/token" {
		return m.giveToken(w, r)
	}
	c := &cloudCall{Request: r, versions: &m.versions, body: testkit.Must(io.ReadAll(r.Body))}
	if strings.Contains(fmt.Sprint(r.Header), standin.Key) || strings.Contains(fmt.Sprint(r.Header), "the-token") {
		return errors.New("a key that is not the provider's")
	}
	if err := json.Unmarshal(c.body, &c.fields); err != nil {
		return err
	}
	read := map[string]func() error{"bedrock": c.fromBedrock, "vertex": c.fromVertex, "foundry": c.fromFoundry}[provider]
	if err := read(); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(&m.seen, "%s %s\n", r.URL.Path, c.fields["model"])
	answer := m.ask(c)
	switch {
	case provider == "bedrock" && answer.Code == http.StatusOK && c.counting:
		_, _ = w.Write(bytes.Replace(answer.Body.Bytes(), []byte("input_tokens"), []byte("inputTokens"), 1))
	case provider == "bedrock" && answer.Code == http.StatusOK && string(c.fields["stream"]) == "true":
		writeFrames(w, answer.Body.String())
	default:
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}
	return nil
}

func (m *mockCloud) ask(c *cloudCall) *httptest.ResponseRecorder {
	c.fields["model"] = regexp.MustCompile(`claude(-[a-z]+|-\d\b)+`).Find(c.fields["model"])
	c.fields["model"] = fmt.Appendf(nil, `"%s"`, c.fields["model"])
	path := "/v1/messages"
	if c.counting {
		path += "/count_tokens"
	}
	request := httptest.NewRequestWithContext(c.Context(), "POST", path, strings.NewReader(encode(c.fields)))
	request.Header = c.Header
	request.Header.Set("X-Api-Key", standin.Key)
	answer := httptest.NewRecorder()
	m.api.ServeHTTP(answer, request)
	return answer
}

func (c *cloudCall) hasToken() bool { return c.Header.Get("Authorization") == "Bearer "+cloudToken }

// takeVersion takes the provider's own name for the version of 2023, or the version that the SDK sends to each.
func (c *cloudCall) takeVersion(nameOf2023 string) error {
	given := strings.Trim(string(c.fields["anthropic_version"]), `"`)
	version := map[string]string{nameOf2023: "2023-06-01", "2026-10-21": "2026-10-21"}[given]
	_, _ = fmt.Fprintln(c.versions, given)
	if version == "" {
		return fmt.Errorf("anthropic_version is %q", given)
	}
	delete(c.fields, "anthropic_version")
	c.Header.Set("Anthropic-Version", version)
	return nil
}

func (c *cloudCall) fromFoundry() error {
	c.counting = c.URL.Path == "/base/v1/messages/count_tokens"
	switch {
	case !c.hasToken() && (c.Header.Get("X-Api-Key") != "secret-foundry-key" || c.Header.Get("Api-Key") != "secret-foundry-key"):
		return errors.New("wrong token")
	case !c.counting && c.URL.Path != "/base/v1/messages":
		return errors.New("wrong path")
	}
	return nil
}

func (c *cloudCall) fromVertex() error {
	rest, found := strings.CutPrefix(c.URL.Path, "/base/v1/projects/acme/locations/us-east5/publishers/anthropic/models/")
	model, verb, _ := strings.Cut(rest, ":")
	c.counting = model == "count-tokens"
	switch {
	case !c.hasToken():
		return errors.New("wrong token")
	case !found || verb != map[bool]string{true: "streamRawPredict", false: "rawPredict"}[string(c.fields["stream"]) == "true"]:
		return errors.New("wrong path")
	case c.counting != (c.fields["model"] != nil):
		return errors.New("only a count has its model in the body")
	case !c.counting:
		c.fields["model"] = []byte(encode(model))
	}
	return c.takeVersion("vertex-2023-10-16")
}

func (c *cloudCall) fromBedrock() error {
	path := regexp.MustCompile(`^/base/model/([^/]+)/(invoke|invoke-with-response-stream|count-tokens)$`).FindStringSubmatch(c.URL.EscapedPath())
	switch {
	case !c.hasToken() && !c.isSigned():
		return errors.New("wrong token or signature")
	case path == nil:
		return errors.New("wrong path")
	}
	if c.counting = path[2] == "count-tokens"; c.counting {
		var count struct {
			Input struct{ InvokeModel struct{ Body []byte } }
		}
		c.fields = nil
		if json.Unmarshal(c.body, &count) != nil || json.Unmarshal(count.Input.InvokeModel.Body, &c.fields) != nil || c.fields["max_tokens"] == nil {
			return errors.New("a count needs a whole request")
		}
		delete(c.fields, "max_tokens")
	}
	if c.fields["model"] != nil || c.fields["stream"] != nil || c.Header["Anthropic-Beta"] != nil {
		return errors.New("the model, stream or a beta is in the wrong place")
	}
	var betas []string
	if json.Unmarshal(c.fields["anthropic_beta"], &betas) == nil {
		c.Header.Set("Anthropic-Beta", strings.Join(betas, ","))
		delete(c.fields, "anthropic_beta")
	}
	c.fields["model"] = []byte(encode(path[1]))
	if path[2] == "invoke-with-response-stream" {
		c.fields["stream"] = []byte("true")
	}
	return c.takeVersion("bedrock-2023-05-31")
}

// isSigned works out Signature Version 4 from the request as it arrived.
func (c *cloudCall) isSigned() bool {
	const shape = `^AWS4-HMAC-SHA256 Credential=AKIDMOCK/(\d{8}/eu-west-1/bedrock/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$`
	given := regexp.MustCompile(shape).FindStringSubmatch(c.Header.Get("Authorization"))
	if given == nil || c.Header.Get("X-Amz-Security-Token") != awsSession || !strings.Contains(given[2], "host;x-amz-date;x-amz-security-token") {
		return false
	}
	scope, signed, signature := given[1], given[2], given[3]
	path := regexp.MustCompile(`[^\w./~-]`).ReplaceAllStringFunc(c.URL.EscapedPath(), func(s string) string { return fmt.Sprintf("%%%02X", s) })
	lines := []string{c.Method, path, c.URL.RawQuery}
	header := c.Header.Clone()
	header.Set("Host", c.Host)
	for name := range strings.SplitSeq(signed, ";") {
		lines = append(lines, name+":"+header.Get(name))
	}
	canonical := fmt.Appendf(nil, "%s\n\n%s\n%x", strings.Join(lines, "\n"), signed, sha256.Sum256(c.body))
	text := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", header.Get("X-Amz-Date"), scope, sha256.Sum256(canonical))
	key := []byte("AWS4" + awsSecret)
	for _, part := range append(strings.Split(scope, "/"), text) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", key) == signature
}

// writeFrames sends server-sent events in AWS's binary encoding, each frame in two pieces.
func writeFrames(w http.ResponseWriter, events string) {
	w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	for line := range strings.Lines(events) {
		data, found := strings.CutPrefix(strings.TrimSpace(line), "data: ")
		if !found {
			continue
		}
		frame := awsFrame(encode(object{"bytes": []byte(data)}), ":message-type", "event", ":event-type", "chunk")
		if strings.Contains(data, "overloaded_error") {
			frame = awsFrame(`{"message":"slow down"}`, ":message-type", "exception", ":exception-type", "throttlingException")
		}
		_, _ = w.Write(frame[:20])
		_ = http.NewResponseController(w).Flush()
		_, _ = w.Write(frame[20:])
	}
}

func awsFrame(payload string, namesAndValues ...string) []byte {
	const stringType, overhead = 7, 16
	var headers []byte
	for i := 0; i < len(namesAndValues); i += 2 {
		name, value := namesAndValues[i], namesAndValues[i+1]
		headers = append(append(append(headers, byte(len(name))), name...), stringType)
		headers = append(binary.BigEndian.AppendUint16(headers, uint16(len(value))), value...)
	}
	frame := binary.BigEndian.AppendUint32(nil, uint32(overhead+len(headers)+len(payload)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(headers)))
	frame = binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
	frame = append(append(frame, headers...), payload...)
	return binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
}

func (m *mockCloud) serviceAccount() string {
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testkit.Must(x509.MarshalPKCS8PrivateKey(m.googleKey()))})
	return encode(object{"type": "service_account", "client_email": "bot@acme.test", "private_key": string(key), "token_uri": m.URL + "/token"})
}

func (m *mockCloud) authorizedUser(refreshToken string) string {
	return encode(object{"type": "authorized_user", "client_id": "id", "refresh_token": refreshToken, "token_uri": m.URL + "/token"})
}

// giveToken is Google's token endpoint.
func (m *mockCloud) giveToken(w http.ResponseWriter, r *http.Request) error {
	if r.FormValue("refresh_token") != "secret-refresh" && !m.isAsserted(r.FormValue("assertion")) {
		return fmt.Errorf("wrong token in %v", r.Form)
	}
	_, _ = fmt.Fprintln(&m.seen, "/token")
	w.Header().Set("Content-Type", "application/json")
	_, err := io.WriteString(w, encode(object{"access_token": cloudToken, "token_type": "Bearer", "expires_in": 3600}))
	return err
}

func (m *mockCloud) isAsserted(jwt string) bool {
	parts := strings.Split(jwt, ".")
	if len(parts) != 3 {
		return false
	}
	text, _ := base64.RawURLEncoding.DecodeString(parts[1])
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	var claims struct{ Iss, Aud, Scope string }
	return rsa.VerifyPKCS1v15(&m.googleKey().PublicKey, crypto.SHA256, digest[:], signature) == nil &&
		json.Unmarshal(text, &claims) == nil && claims.Iss == "bot@acme.test" && claims.Aud == m.URL+"/token" &&
		claims.Scope == "https://www.googleapis.com/auth/cloud-platform"
}
