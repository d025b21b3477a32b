package mcpclient_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// serveTLS also returns PEM files of the server's own certificate, which is its own authority, and of its key.
func serveTLS(t *testing.T, clients tls.ClientAuthType) (url, certificate, key string) {
	web := httptest.NewUnstartedServer(newFront(modern))
	web.Config.ErrorLog = log.New(io.Discard, "", 0)
	web.TLS = &tls.Config{ClientAuth: clients}
	web.StartTLS()
	t.Cleanup(web.Close)
	write := func(kind string, der []byte) string {
		return testkit.Write(t, t.TempDir()+"/file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	secret := testkit.Must(x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey))
	return web.URL, write("CERTIFICATE", web.Certificate().Raw), write("PRIVATE KEY", secret)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	private, ca, key := serveTLS(t, tls.NoClientCert)
	mutual, _, _ := serveTLS(t, tls.RequireAnyClientCert)
	both := testkit.Write(t, t.TempDir()+"/both.pem", testkit.Read(ca)+testkit.Read(key))
	for name, test := range map[string]struct {
		url       string
		files     mcpclient.TLS
		inherited map[string]string
		wantErr   string
	}{
		"an unknown authority":      {url: private, wantErr: "Config.TLS.CA"},
		"a private authority":       {url: private, files: mcpclient.TLS{CA: ca}},
		"the caller's authority":    {url: private, inherited: map[string]string{"NODE_EXTRA_CA_CERTS": ca}},
		"a missing file":            {url: private, files: mcpclient.TLS{CA: ca + "x"}, wantErr: "cannot be read"},
		"a file of something else":  {url: private, files: mcpclient.TLS{CA: key}, wantErr: "holds no PEM certificate"},
		"no client certificate":     {url: mutual, files: mcpclient.TLS{CA: ca}, wantErr: "asks for a client certificate"},
		"a client certificate":      {url: mutual, files: mcpclient.TLS{CA: ca, Cert: ca, Key: key}},
		"one file with its key":     {url: mutual, files: mcpclient.TLS{CA: ca, Cert: both}},
		"a certificate with no key": {url: mutual, files: mcpclient.TLS{CA: ca, Cert: ca}, wantErr: "its unencrypted key"},
	} {
		t.Run(name, func(t *testing.T) {
			c := open(t, mcpclient.Config{Name: "s", URL: test.url, TLS: test.files, Inherited: test.inherited})
			got, err := c.call(note("secure"))
			if test.wantErr != "" {
				testkit.Fails(t, err, test.wantErr)
				return
			}
			testkit.Contains(t, testkit.Must(got, err), "noted")
		})
	}
}

func TestAHeadersHelperRunsAgainWhenItsHeadersAreRefused(t *testing.T) {
	t.Parallel()
	dir, f := t.TempDir(), newFront(sessions)
	var valid atomic.Value
	issue := func(token string) {
		valid.Store("Bearer s-" + token)
		testkit.Write(t, dir+"/token", token)
	}
	issue("first-token")
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != valid.Load() {
			http.Error(w, "expired: "+got, http.StatusUnauthorized)
			return
		}
		f.ServeHTTP(w, r)
	}))
	c := open(t, mcpclient.Config{
		Name: "s", URL: url, Dir: dir,
		Headers:       map[string]string{"Authorization": "overridden"},
		HeadersHelper: `echo run >> runs; printf '{"Authorization":"Bearer %s-%s"}' "$CLAUDE_CODE_MCP_SERVER_NAME" "$(cat token)"`,
	})
	testkit.Must(c.call(note("first")))
	testkit.Equal(t, testkit.Read(dir+"/runs"), "run\n")

	issue("second-token")
	testkit.Must(c.call(note("second")))
	testkit.Equal(t, f.ran("second"), 1)

	valid.Store("none")
	_, err := c.call(note("third"))
	testkit.Fails(t, err, "not run", "expired", "!second-token")
}

func TestAHeadersHelperThatFailsSaysWhy(t *testing.T) {
	for command, want := range map[string]string{
		`echo vault is sealed >&2; exit 3`:    "exit status 3: vault is sealed",
		`echo the-secret`:                     "one JSON object",
		`printf %s '{"A":"the-secret\r\nB"}'`: "without line breaks",
		`yes the-secret`:                      "headersHelper failed",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			url := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
			_, err := open(t, mcpclient.Config{Name: "s", URL: url, Dir: os.TempDir(), HeadersHelper: command}).Ready(t.Context())
			testkit.Fails(t, err, want, "!the-secret")
		})
	}
}
