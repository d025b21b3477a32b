package oauth

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A discovery is what a server says about signing in to it. mcp-go's handler
// does the protocol; this adds the look-ups and fields that it lacks.
type discovery struct {
	base        http.RoundTripper
	resource    string
	metadataURL string // empty for a 2025-03-26 server, which has no such document
	scopes      []string
	// takesMetadataURL is true if a client may be identified by its metadata document.
	takesMetadataURL bool
}

func (c *Client) discover(ctx context.Context, advertised string) (*discovery, error) {
	server, err := url.Parse(c.URL)
	if err != nil {
		return nil, fmt.Errorf("the URL of server %q is not valid", c.Server)
	}
	origin := server.Scheme + "://" + server.Host
	path := strings.TrimSuffix(server.EscapedPath(), "/")
	root := origin + "/.well-known/oauth-protected-resource"
	d := &discovery{resource: origin, base: cmp.Or(c.Transport, http.DefaultTransport)}
	for _, address := range union([]string{advertised, root + path, root}) {
		if address == "" {
			continue
		}
		document, err := d.fetch(ctx, address)
		if err != nil {
			return nil, fmt.Errorf("read the server's OAuth metadata: %w", err)
		}
		resource := rawjson.Text(document, "resource")
		if resource == "" {
			continue
		}
		if !strings.HasPrefix(origin+path+"/", strings.TrimSuffix(resource, "/")+"/") {
			return nil, fmt.Errorf("the server's OAuth metadata is for %q, another resource; check the server's URL", resource)
		}
		d.resource, d.metadataURL, d.scopes = resource, address, rawjson.Texts(rawjson.Get(document, "scopes_supported"))
		break
	}
	return d, nil
}

// fetch returns the JSON document at address, or nil if there is none.
func (d *discovery) fetch(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := d.web().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	document, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK || rawjson.Check(document) != nil {
		return nil, err
	}
	return document, nil
}

func (d *discovery) web() *http.Client {
	return &http.Client{Transport: d, Timeout: 30 * time.Second, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		if via[0].Method != http.MethodGet || len(via) > 5 { // a POST holds a code or a secret
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

// RoundTrip keeps credentials off plain HTTP, bounds each answer, and notes
// the one field of the authorization server's metadata that mcp-go drops.
func (d *discovery) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := checkSecure(request.URL); err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Close = true // these requests are rare
	response, err := d.base.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err != nil {
		return nil, err
	}
	if rawjson.Check(body) == nil && rawjson.Bool(body, "client_id_metadata_document_supported") {
		d.takesMetadataURL = true
	}
	read := *response
	read.Body = io.NopCloser(bytes.NewReader(body))
	return &read, nil
}

func checkSecure(address *url.URL) error {
	host := address.Hostname()
	if address.Scheme == "https" || address.Scheme == "http" && (host == "localhost" || net.ParseIP(host).IsLoopback()) {
		return nil
	}
	return fmt.Errorf("OAuth needs HTTPS, but the server points to %s://%s", address.Scheme, address.Host)
}

func (d *discovery) handler(client SignIn, redirectURI string, tokens transport.TokenStore) *transport.OAuthHandler {
	h := transport.NewOAuthHandler(transport.OAuthConfig{
		ClientID: client.ClientID, ClientSecret: client.ClientSecret, CredentialsIssuer: client.Issuer,
		TokenEndpointAuthMethod: client.AuthMethod, Scopes: client.Scopes, RedirectURI: redirectURI,
		ProtectedResourceMetadataURL: d.metadataURL, TokenStore: tokens, PKCEEnabled: true, HTTPClient: d.web(),
	})
	h.SetBaseURL(d.resource)
	return h
}
