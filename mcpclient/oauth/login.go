package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/httpstatus"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// Login signs in and stores the token. It gives visit the address for the
// person's browser, then waits for the redirect to reach its loopback listener
// or to be sent on pasted, which may be nil. A failure leaves the sign-in before as it was.
func (c *Client) Login(ctx context.Context, visit func(address string), pasted <-chan string) error {
	callback, err := listen(ctx, c.Settings)
	if err != nil {
		return err
	}
	defer callback.close()
	_, before, err := c.load()
	if err != nil {
		return err
	}
	found, err := c.discover(ctx, before.MetadataURL, before.Issuer)
	if err != nil {
		return err
	}
	if err := c.checkOffer(ctx, found); err != nil {
		return err
	}
	signIn, err := c.identify(ctx, found, before, callback.uri)
	if err != nil {
		return err
	}
	consent := func(address, state string) (url.Values, error) {
		return callback.await(ctx, state, func() { visit(address) }, pasted)
	}
	signIn.Token, err = authorize(ctx, found, signIn, callback.uri, consent)
	if err != nil {
		return err
	}
	return c.Store.Update(c.Key(), func(s *SignIn) error {
		*s = signIn
		s.ID = rand.Text()
		s.Own = true
		return nil
	})
}

// checkOffer fails if there is no safe way to sign in.
func (c *Client) checkOffer(ctx context.Context, found *discovery) error {
	if !c.Settings.given() && !found.offersOAuth(ctx) {
		headers := advice.Pick(`the entry's "headers"`, "Config.Headers")
		return fmt.Errorf("it offers no OAuth; if it needs a key or token, put that in %s", headers)
	}
	methods := found.metadata.CodeChallengeMethodsSupported
	// 2025-03-26 takes PKCE for granted, and whoever registered a client has chosen its authorization server.
	assumed := len(methods) == 0 && (found.metadataURL == "" || c.Settings.ClientID != "")
	if !assumed && !slices.Contains(methods, "S256") {
		return errors.New("its authorization server does not list PKCE with S256 in " +
			"code_challenge_methods_supported, so a sign-in could be stolen; tell its owner")
	}
	return nil
}

// identify chooses the scopes to ask for and the client to ask as. It registers
// anew each time, since the redirect URI or the authorization server may differ.
func (c *Client) identify(ctx context.Context, found *discovery, before SignIn, redirectURI string) (SignIn, error) {
	s := SignIn{Issuer: found.metadata.Issuer, MetadataURL: found.metadataURL, Scopes: c.scopesToAsk(found, before)}
	switch {
	case c.Settings.ClientID != "":
		s.ClientID = c.Settings.ClientID
		s.ClientSecret = c.Settings.ClientSecret
		return s, c.checkIssuer(before, s)
	case c.Settings.ClientMetadataURL != "" && found.takesMetadataURL():
		s.ClientID = c.Settings.ClientMetadataURL
		return s, checkMetadataURL(s.ClientID)
	}
	handler := found.handler(s, redirectURI, nil)
	if err := handler.RegisterClient(ctx, "mcpbridge"); err != nil {
		return s, registrationError(safetext.WithoutURL(err))
	}
	s.ClientID = handler.GetClientID()
	s.ClientSecret = handler.GetClientSecret()
	s.AuthMethod = handler.GetTokenEndpointAuthMethod()
	return s, nil
}

func registrationError(err error) error {
	setting := advice.Pick(`"oauth": {"clientId": …}`, "Settings.ClientID")
	next := "get a client id from its owner and set " + setting
	if answer, ok := errors.AsType[*answerError](err); ok && httpstatus.Temporary(answer.status) {
		next = "try again"
	}
	return fmt.Errorf("register with the authorization server: %w; %s", err, next)
}

// checkIssuer keeps a configured client's secret from an authorization server that did not issue it.
func (c *Client) checkIssuer(before, next SignIn) error {
	if before.ClientID != next.ClientID || before.Issuer == next.Issuer {
		return nil
	}
	forget := advice.Pick("run `mcpbridge logout "+c.Server+"`", "call mcpclient.Logout")
	return fmt.Errorf("the clientId belongs to %q, but the server now points to %q; if that is right, %s first",
		before.Issuer, next.Issuer, forget)
}

func checkMetadataURL(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" || strings.Trim(parsed.Path, "/") == "" {
		return errors.New("the clientMetadataUrl must start with https:// and have a path; correct it")
	}
	return nil
}

// A consentFunc sends a person to address, and returns the query of the redirect that has state.
type consentFunc func(address, state string) (url.Values, error)

func authorize(
	ctx context.Context, found *discovery, client SignIn, redirectURI string, consent consentFunc,
) (*transport.Token, error) {
	tokens := transport.NewMemoryTokenStore()
	handler := found.handler(client, redirectURI, tokens)
	state := rand.Text()
	verifier := rand.Text() + rand.Text()
	address, err := authorizationURL(ctx, handler, state, verifier)
	if err != nil {
		return nil, err
	}
	query, err := consent(address, state)
	if err != nil {
		return nil, err
	}
	found.web.secrets = secrets{client.ClientSecret, verifier, query.Get("code")}
	err = handler.ProcessAuthorizationCallback(ctx, query, verifier)
	if denial, ok := errors.AsType[transport.OAuthError](err); ok {
		words := found.web.secrets.plain(joinWords(denial.ErrorCode, denial.ErrorDescription))
		return nil, fmt.Errorf("the authorization server refused (%s); mend that and sign in again", words)
	}
	if errors.Is(err, transport.ErrIssuerMismatch) {
		return nil, fmt.Errorf("%s; tell the server's owner", found.web.secrets.plain(err.Error()))
	}
	if err != nil {
		return nil, fmt.Errorf("get a token: %w; sign in again", safetext.WithoutURL(err))
	}
	return tokens.GetToken(ctx)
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
