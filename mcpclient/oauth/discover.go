package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/httpstatus"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A discovery is what a server says about signing in to it. mcp-go's handler
// does the protocol; this adds the look-ups and checks that it lacks.
type discovery struct {
	web         *web
	origin      string
	resource    string
	metadataURL string // empty for a 2025-03-26 server, which has no such document
	scopes      []string
	issuers     []string
	metadata    *transport.AuthServerMetadata
}

// discover starts at the advertised address, if any. Of several authorization servers it keeps to a known one.
func (c *Client) discover(ctx context.Context, advertised, knownIssuer string) (*discovery, error) {
	server, err := url.Parse(c.URL)
	if err != nil {
		return nil, fmt.Errorf("the URL of server %q is not valid", c.Server)
	}
	d := &discovery{web: newWeb(c.Transport), origin: origin(server), resource: origin(server)}
	if err := d.findResource(ctx, server, advertised); err != nil {
		return nil, fmt.Errorf("read the server's OAuth metadata: %w", err)
	}
	if err := d.findAuthorizationServer(ctx, knownIssuer); err != nil {
		return nil, fmt.Errorf("find the authorization server: %w", err)
	}
	return d, nil
}

func (d *discovery) findResource(ctx context.Context, server *url.URL, advertised string) error {
	var failure error
	for _, address := range union([]string{advertised}, resourceMetadataURLs(server)) {
		document, err := d.web.fetch(ctx, address)
		if err != nil && address == advertised {
			return err
		}
		failure = cmp.Or(failure, err)
		resource := rawjson.Text(document, "resource")
		if resource == "" {
			d.web.documents[address] = nil
			continue
		}
		if !covers(resource, server) {
			return fmt.Errorf("it is for %q, another resource; check the server's URL", secrets{}.plain(resource))
		}
		d.resource = resource
		d.metadataURL = address
		d.scopes = rawjson.Texts(rawjson.Get(document, "scopes_supported"))
		d.issuers = rawjson.Texts(rawjson.Get(document, "authorization_servers"))
		return nil
	}
	return failure
}

func (d *discovery) findAuthorizationServer(ctx context.Context, known string) error {
	isKnown := func(issuer string) bool { return strings.TrimSuffix(issuer, "/") == strings.TrimSuffix(known, "/") }
	if at := slices.IndexFunc(d.issuers, isKnown); at >= 0 {
		return d.useIssuer(ctx, d.issuers[at])
	}
	if len(d.issuers) == 0 {
		return d.useIssuer(ctx, d.origin)
	}
	var failure error
	for _, issuer := range d.issuers {
		err := d.useIssuer(ctx, issuer)
		if err == nil {
			return nil
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

func (d *discovery) useIssuer(ctx context.Context, issuer string) error {
	if d.metadataURL != "" {
		// mcp-go takes the first authorization server, so it is shown only this one.
		d.web.documents[d.metadataURL] = rawjson.Marshal(transport.OAuthProtectedResource{
			Resource:             d.resource,
			AuthorizationServers: []string{issuer},
		})
	}
	d.web.serverDocument = nil
	d.web.failure = nil
	metadata, err := d.handler(SignIn{}, "", nil).GetServerMetadata(ctx)
	if err != nil {
		return errors.New(secrets{}.plain(safetext.WithoutURL(err).Error()))
	}
	d.metadata = metadata
	// Without metadata mcp-go guesses the endpoints, which only 2025-03-26 allows, at the server's own origin.
	switch {
	case d.published():
		return nil
	case d.web.failure != nil:
		return d.web.failure
	case strings.TrimSuffix(issuer, "/") != d.origin:
		return fmt.Errorf("%s publishes no OAuth metadata; tell the server's owner", secrets{}.plain(issuer))
	}
	return nil
}

// published is false if the authorization server's endpoints are the default ones of 2025-03-26.
func (d *discovery) published() bool { return d.web.serverDocument != nil }

func (d *discovery) takesMetadataURL() bool {
	return rawjson.Bool(d.web.serverDocument, "client_id_metadata_document_supported")
}

// offersOAuth is false only if the server clearly has no way to sign in.
func (c *Client) offersOAuth(ctx context.Context) bool {
	found, err := c.discover(ctx, "", "")
	if err != nil {
		return !errors.Is(err, errInsecure)
	}
	return found.offersOAuth(ctx)
}

func (d *discovery) offersOAuth(ctx context.Context) bool {
	if d.metadataURL != "" || d.published() {
		return true
	}
	// A real authorization endpoint faults or redirects a request that has no parameters.
	status, err := d.web.status(ctx, d.metadata.AuthorizationEndpoint)
	redirects := status >= http.StatusMultipleChoices && status < http.StatusBadRequest
	faults := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	return err != nil || redirects || faults || httpstatus.Temporary(status)
}

func (d *discovery) handler(client SignIn, redirectURI string, tokens transport.TokenStore) *transport.OAuthHandler {
	handler := transport.NewOAuthHandler(transport.OAuthConfig{
		ClientID:                     client.ClientID,
		ClientSecret:                 client.ClientSecret,
		CredentialsIssuer:            client.Issuer,
		TokenEndpointAuthMethod:      client.AuthMethod,
		Scopes:                       client.Scopes,
		RedirectURI:                  redirectURI,
		ProtectedResourceMetadataURL: d.metadataURL,
		TokenStore:                   tokens,
		PKCEEnabled:                  true,
		HTTPClient:                   d.web.client(),
	})
	handler.SetBaseURL(d.resource)
	return handler
}
