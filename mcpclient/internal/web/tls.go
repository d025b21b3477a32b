package web

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/webproxy"
)

// TLS names PEM files. All may be left empty.
type TLS struct {
	// CA has authorities to trust beside the system's.
	CA string `json:"ca,omitzero"`
	// Cert is a client certificate, and Key its private key, unless Cert has that too.
	Cert string `json:"cert,omitzero"`
	Key  string `json:"key,omitzero"`
}

// A Transport reaches one server by its proxy and TLS settings, and says which of those a failure calls for.
type Transport struct {
	*http.Transport
	files TLS
	// lacksCertificate is set when a peer asks for a client certificate, and there is none.
	lacksCertificate atomic.Bool
}

// NewTransport fails if a file of cfg.TLS cannot be used.
func NewTransport(cfg Config) (*Transport, error) {
	roots, err := trustedRoots(cfg)
	if err != nil {
		return nil, err
	}
	t := &Transport{files: cfg.TLS}
	if _, err := t.certificate(); err != nil {
		return nil, err
	}
	t.Transport = &http.Transport{
		Proxy:               webproxy.For(cfg.Inherited),
		TLSClientConfig:     &tls.Config{RootCAs: roots, GetClientCertificate: t.certificateAsked},
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		// Below the 5 s of Node and uvicorn, lest a call be sent on a connection that is closing.
		IdleConnTimeout: 4 * time.Second,
	}
	return t, nil
}

// trustedRoots returns nil if the system's are all.
func trustedRoots(cfg Config) (*x509.CertPool, error) {
	isSet := func(name string) bool { return cfg.Inherited[name] != "" || os.Getenv(name) != "" }
	if cfg.TLS.CA == "" && !slices.ContainsFunc([]string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"}, isSet) {
		return nil, nil
	}
	roots := webproxy.Roots(cfg.Inherited)
	extra, _ := os.ReadFile(cfg.Inherited["NODE_EXTRA_CA_CERTS"]) // Node passes over a missing one too
	roots.AppendCertsFromPEM(extra)
	if cfg.TLS.CA == "" {
		return roots, nil
	}
	bundle, err := os.ReadFile(cfg.TLS.CA)
	if err != nil {
		return nil, fmt.Errorf("its certificate authority cannot be read: %w", err)
	}
	if !roots.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("%s holds no PEM certificate; `openssl x509 -inform der` converts a binary one",
			cfg.TLS.CA)
	}
	return roots, nil
}

// certificate reads the files each time, since short-lived certificates are replaced in place.
func (t *Transport) certificate() (*tls.Certificate, error) {
	if t.files.Cert == "" && t.files.Key == "" {
		return new(tls.Certificate), nil
	}
	pair, err := tls.LoadX509KeyPair(cmp.Or(t.files.Cert, t.files.Key), cmp.Or(t.files.Key, t.files.Cert))
	if err != nil {
		return nil, fmt.Errorf("its client certificate cannot be used: %w; "+
			"give a PEM certificate and its unencrypted key", err)
	}
	return &pair, nil
}

func (t *Transport) certificateAsked(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	t.lacksCertificate.Store(t.files.Cert == "")
	return t.certificate()
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.Transport.RoundTrip(request)
	if err == nil {
		t.lacksCertificate.Store(false) // it was optional
		return response, nil
	}
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return nil, fmt.Errorf("%w; if a private authority signed it, set %s",
			err, advice.Pick(`"tls": {"ca": "FILE.pem"} in its entry`, "Config.TLS.CA"))
	}
	if t.lacksCertificate.Load() {
		return nil, fmt.Errorf("%w; it asks for a client certificate, so set %s",
			err, advice.Pick(`"tls": {"cert": "FILE.pem", "key": "FILE.pem"} in its entry`, "Config.TLS.Cert and Key"))
	}
	return nil, err
}
