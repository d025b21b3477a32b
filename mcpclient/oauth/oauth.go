// Package oauth signs in to MCP servers and keeps their tokens fresh.
//
// [Client.Send] authorizes a request and [Client.Login] gets a person's
// consent. The two meet only in a [Store], so they may run in different
// processes: a refused request leaves its challenge there for the next login.
package oauth

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"
)

// Settings are optional: without them the client registers itself.
type Settings struct {
	ClientID          string `json:"clientId,omitzero"`
	ClientSecret      string `json:"clientSecret,omitzero"`
	ClientMetadataURL string `json:"clientMetadataUrl,omitzero"`
	// Scopes are the only ones to ask for, whatever the server names.
	Scopes []string `json:"scopes,omitzero"`
	// CallbackPort fixes the redirect URI, for a client that was registered with one.
	CallbackPort int `json:"callbackPort,omitzero"`
	// RedirectURI is the whole of it, on loopback.
	RedirectURI string `json:"redirectUri,omitzero"`
}

func (s Settings) given() bool {
	texts := s.ClientID + s.ClientMetadataURL + s.RedirectURI
	return texts != "" || len(s.Scopes) > 0 || s.CallbackPort != 0
}

// A SignIn is all that is remembered under one [Client.Key].
type SignIn struct {
	Token  *transport.Token `json:"token,omitzero"`
	Scopes []string         `json:"scopes,omitzero"` // as asked for
	// ID is new with each login, and outlasts a refresh. It is "" in a sign-in of an earlier release.
	ID string `json:"id,omitzero"`
	// Own is set by a login or a logout. A sign-in without it is from before projects had their own.
	Own bool `json:"own,omitzero"`
	// Ended says why the sign-in cannot be renewed.
	Ended string `json:"ended,omitzero"`

	// The client that the token was issued to.
	Issuer       string `json:"issuer,omitzero"`
	ClientID     string `json:"clientId,omitzero"`
	ClientSecret string `json:"clientSecret,omitzero"`
	AuthMethod   string `json:"authMethod,omitzero"`

	// What the server's last challenge named.
	MetadataURL  string   `json:"metadataUrl,omitzero"`
	WantedScopes []string `json:"wantedScopes,omitzero"`
}

func (s SignIn) secrets() secrets {
	if s.Token == nil {
		return secrets{s.ClientSecret}
	}
	return secrets{s.Token.AccessToken, s.Token.RefreshToken, s.ClientSecret}
}

// A Store keeps sign-ins by [Client.Key]. A key holds the server's URL, and is as secret as that.
type Store interface {
	// Load returns the zero SignIn for a key that has none.
	Load(key string) (SignIn, error)
	// Update saves what change leaves, unless it fails. Updates of one key must
	// not overlap, since a refresh token may be good for one use.
	Update(key string, change func(*SignIn) error) error
}

// A Client holds the sign-in of one config entry.
type Client struct {
	Server   string // the entry's name
	URL      string
	Settings Settings
	// Project is the folder that the sign-in belongs to, or "" if that holds everywhere.
	Project string
	Store   Store
	// Transport reaches the authorization server. Nil means [http.DefaultTransport].
	Transport http.RoundTripper
}

// Key names the sign-in in the store. Clients share a sign-in only if they have
// the same name, URL and project, and would ask for the same scopes as the same OAuth client.
func (c *Client) Key() string {
	if c.Project == "" {
		return c.commonKey()
	}
	return fmt.Sprintf("%s in %q", c.commonKey(), c.Project)
}

// load returns the sign-in in use, and its key. Until a project logs in or out for itself, that is any older one.
// It stays one record, since its refresh token may be good for one use.
func (c *Client) load() (key string, signIn SignIn, err error) {
	signIn, err = c.Store.Load(c.Key())
	if c.Project == "" || signIn.Own || signIn.Token != nil || err != nil {
		return c.Key(), signIn, err
	}
	older, err := c.Store.Load(c.commonKey())
	if older.Own || older.Token == nil && older.Ended == "" {
		return c.Key(), signIn, err
	}
	return c.commonKey(), older, err
}

func (c *Client) commonKey() string {
	scopes := strings.Join(slices.Sorted(slices.Values(c.configuredScopes())), " ")
	return fmt.Sprintf("%q %q %q %q %q", c.Server, c.URL, c.Settings.ClientID, c.Settings.ClientMetadataURL, scopes)
}

// SignInID tells the sign-in in use from those of other logins. It is "" if there is none.
func (c *Client) SignInID() (string, error) {
	_, signIn, err := c.load()
	if err != nil || signIn.Token == nil {
		return "", err
	}
	return fmt.Sprintf("%q %q", signIn.ID, signIn.ClientID), nil
}

// Logout forgets the sign-in.
func (c *Client) Logout() error {
	return c.Store.Update(c.Key(), func(s *SignIn) error {
		*s = SignIn{Own: true}
		return nil
	})
}
