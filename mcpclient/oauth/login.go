package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpbridge/mcpbridge/internal/advice"
)

// Login signs in and stores the token. It gives visit the address for the
// person's browser, then waits for the redirect to reach its loopback listener
// or to be sent on pasted, which may be nil.
func (c *Client) Login(ctx context.Context, visit func(address string), pasted <-chan string) error {
	before, err := c.Store.Load(c.URL)
	if err != nil {
		return err
	}
	found, err := c.discover(ctx, before.MetadataURL)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(c.Settings.CallbackPort))
	if err != nil {
		return fmt.Errorf("listen for the sign-in redirect: %w", err)
	}
	defer listener.Close()
	redirectURI := "http://" + listener.Addr().String() + "/callback"
	tokens := transport.NewMemoryTokenStore()
	signIn, err := c.identify(ctx, found, before, redirectURI)
	if err != nil {
		return err
	}
	handler := found.handler(signIn, redirectURI, tokens)
	state, verifier := rand.Text(), rand.Text()+rand.Text()
	address, err := authorizationURL(ctx, handler, state, verifier)
	if err != nil {
		return err
	}
	query, err := awaitRedirect(ctx, listener, state, func() { visit(address) }, pasted)
	if err != nil {
		return err
	}
	if err := handler.ProcessAuthorizationCallback(ctx, query, verifier); err != nil {
		return err
	}
	if signIn.Token, err = tokens.GetToken(ctx); err != nil {
		return err
	}
	return c.Store.Update(c.URL, func(s *SignIn) error {
		*s = signIn
		return nil
	})
}

// identify chooses the scopes to ask for and the client to ask as. It registers
// anew each time, since the redirect URI or the authorization server may differ.
func (c *Client) identify(ctx context.Context, found *discovery, before SignIn, redirectURI string) (SignIn, error) {
	metadata, err := found.handler(SignIn{}, redirectURI, nil).GetServerMetadata(ctx)
	if err != nil {
		return SignIn{}, fmt.Errorf("find the authorization server: %w", err)
	}
	s := SignIn{Issuer: metadata.Issuer, MetadataURL: found.metadataURL}
	if s.Scopes = union(c.Settings.Scopes, before.Scopes, before.WantedScopes); len(s.Scopes) == 0 {
		s.Scopes = found.scopes
	}
	const offline = "offline_access" // asks for a refresh token
	if len(s.Scopes) > 0 && slices.Contains(metadata.ScopesSupported, offline) {
		s.Scopes = union(s.Scopes, []string{offline})
	}
	switch {
	case c.Settings.ClientID != "":
		if before.ClientID == c.Settings.ClientID && before.Issuer != s.Issuer {
			forget := advice.Pick("run `mcpbridge logout "+c.Server+"`", "clear its sign-in in the store")
			return s, fmt.Errorf("the clientId belongs to %s, but the server now points to %s; if that is right, %s first",
				before.Issuer, s.Issuer, forget)
		}
		s.ClientID, s.ClientSecret = c.Settings.ClientID, c.Settings.ClientSecret
	case c.Settings.ClientMetadataURL != "" && found.takesMetadataURL:
		s.ClientID = c.Settings.ClientMetadataURL
	default:
		h := found.handler(s, redirectURI, nil)
		if err := h.RegisterClient(ctx, "mcpbridge"); err != nil {
			return s, fmt.Errorf(`register with the authorization server: %w; get a client id from its owner and set "oauth": {"clientId": …}`, err)
		}
		s.ClientID, s.ClientSecret, s.AuthMethod = h.GetClientID(), h.GetClientSecret(), h.GetTokenEndpointAuthMethod()
	}
	return s, nil
}

func authorizationURL(ctx context.Context, h *transport.OAuthHandler, state, verifier string) (string, error) {
	address, err := h.GetAuthorizationURL(ctx, state, transport.GenerateCodeChallenge(verifier))
	if err != nil {
		return "", err
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	// mcp-go adds a second "?" to an endpoint that has a query of its own.
	parsed.RawQuery = strings.Replace(parsed.RawQuery, "?", "&", 1)
	return parsed.String(), checkSecure(parsed)
}

func awaitRedirect(ctx context.Context, listener net.Listener, state string, visit func(), pasted <-chan string) (url.Values, error) {
	arrived := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the sign-in that mcpbridge is waiting for.", http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, "mcpbridge has the answer. You can close this tab.\n")
		select {
		case arrived <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer func() {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
	}()
	visit()
	select {
	case query := <-arrived:
		return query, nil
	case text := <-pasted:
		address, err := url.Parse(strings.TrimSpace(text))
		if err != nil || address.Query().Get("state") != state {
			return nil, errors.New("that is not this sign-in's redirect; log in again and paste the whole address that the browser ends on")
		}
		return address.Query(), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
