// Package oauth signs in to MCP servers and keeps their tokens fresh.
//
// [Client.Send] authorizes a request and [Client.Login] gets a person's
// consent. The two meet only in a [Store], so they may run in different
// processes: a refused request leaves its challenge there for the next login.
package oauth

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpbridge/mcpbridge/internal/advice"
)

// Settings are optional: without them the client registers itself.
type Settings struct {
	ClientID          string   `json:"clientId,omitzero"`
	ClientSecret      string   `json:"clientSecret,omitzero"`
	ClientMetadataURL string   `json:"clientMetadataUrl,omitzero"`
	Scopes            []string `json:"scopes,omitzero"`
	// CallbackPort fixes the redirect URI, for a client that was registered with one.
	CallbackPort int `json:"callbackPort,omitzero"`
	// RedirectURI is the whole of it, on loopback.
	RedirectURI string `json:"redirectUri,omitzero"`
}

// A SignIn is all that is remembered about one server URL.
type SignIn struct {
	Token  *transport.Token `json:"token,omitzero"`
	Scopes []string         `json:"scopes,omitzero"` // as asked for

	// The client that the token was issued to.
	Issuer       string `json:"issuer,omitzero"`
	ClientID     string `json:"clientId,omitzero"`
	ClientSecret string `json:"clientSecret,omitzero"`
	AuthMethod   string `json:"authMethod,omitzero"`

	// What the server's last challenge named.
	MetadataURL  string   `json:"metadataUrl,omitzero"`
	WantedScopes []string `json:"wantedScopes,omitzero"`
}

// A Store keeps sign-ins by server URL.
type Store interface {
	// Load returns the zero SignIn for a URL that has none.
	Load(url string) (SignIn, error)
	// Update saves what change leaves, unless it fails. Updates of one URL must
	// not overlap, since a refresh token may be good for one use.
	Update(url string, change func(*SignIn) error) error
}

// A LoginError says that a person has to sign in.
type LoginError struct{ Server, Reason string }

func (e *LoginError) Error() string {
	return e.Reason + advice.Pick("; run `mcpbridge login "+e.Server+"`", "; sign in with mcpclient.Login")
}

// A Client holds the sign-in to one server.
type Client struct {
	Server   string // its name, for messages
	URL      string
	Settings Settings
	Store    Store
	// Transport reaches the authorization server. Nil means [http.DefaultTransport].
	Transport http.RoundTripper
}

// Send sends request with the stored token, refreshing that when it has
// expired or is refused. It returns a [*LoginError] if only a person can help.
func (c *Client) Send(base http.RoundTripper, request *http.Request) (*http.Response, error) {
	signIn, err := c.Store.Load(c.URL)
	if err != nil {
		return nil, err
	}
	token, refreshed := signIn.Token, false
	if token != nil && !token.ExpiresAt.IsZero() && time.Until(token.ExpiresAt) < time.Second {
		if fresh, err := c.refresh(request.Context(), token); err == nil {
			token, refreshed = fresh, true
		}
	}
	response, err := sendWith(base, request, token)
	if err == nil && response.StatusCode == http.StatusUnauthorized && token != nil && !refreshed {
		if fresh, failure := c.refresh(request.Context(), token); failure == nil {
			_ = response.Body.Close()
			response, err = sendWith(base, request, fresh)
		}
	}
	if err != nil {
		return nil, err
	}
	challenge := strings.Join(response.Header.Values("WWW-Authenticate"), ", ")
	reason := "it needs a sign-in"
	if response.StatusCode == http.StatusForbidden && parameter(challenge, "error") == "insufficient_scope" {
		reason = fmt.Sprintf("it needs more permissions (%s)", parameter(challenge, "scope"))
	} else if response.StatusCode != http.StatusUnauthorized {
		return response, nil
	}
	_ = response.Body.Close()
	if err := c.Store.Update(c.URL, func(s *SignIn) error {
		if address := parameter(challenge, "resource_metadata"); address != "" {
			s.MetadataURL = address
		}
		s.WantedScopes = union(s.WantedScopes, strings.Fields(parameter(challenge, "scope")))
		return nil
	}); err != nil {
		reason += fmt.Sprintf(", which cannot be stored (%v)", err)
	}
	return nil, &LoginError{c.Server, reason}
}

func sendWith(base http.RoundTripper, request *http.Request, token *transport.Token) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		var err error
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	if token != nil {
		request.Header.Set("Authorization", "Bearer "+token.AccessToken)
	}
	return base.RoundTrip(request)
}

// refresh replaces stale, unless someone else already has.
func (c *Client) refresh(ctx context.Context, stale *transport.Token) (*transport.Token, error) {
	// A rotated token must be stored even if the caller has left.
	ctx = context.WithoutCancel(ctx)
	var fresh *transport.Token
	err := c.Store.Update(c.URL, func(s *SignIn) error {
		if fresh = s.Token; fresh != nil && fresh.AccessToken != stale.AccessToken {
			return nil
		}
		if fresh == nil || fresh.RefreshToken == "" {
			return transport.ErrNoToken
		}
		found, err := c.discover(ctx, s.MetadataURL)
		if err != nil {
			return err
		}
		tokens := transport.NewMemoryTokenStore()
		if err := tokens.SaveToken(ctx, s.Token); err != nil {
			return err
		}
		fresh, err = found.handler(*s, "", tokens).RefreshToken(ctx, s.Token.RefreshToken)
		s.Token = fresh
		return err
	})
	return fresh, err
}

var parameters = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w-]+)\s*=\s*(?:"([^"]*)"|([^\s,]*))`) })

// parameter reads one value from a WWW-Authenticate challenge.
func parameter(challenge, name string) string {
	for _, match := range parameters().FindAllStringSubmatch(challenge, -1) {
		if strings.EqualFold(match[1], name) {
			return match[2] + match[3]
		}
	}
	return ""
}

func union(lists ...[]string) []string {
	var all []string
	for _, item := range slices.Concat(lists...) {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}
