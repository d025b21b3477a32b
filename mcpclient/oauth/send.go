package oauth

import (
	"cmp"
	"io"
	"net/http"
	"strings"
)

// Send sends request with the stored token, renewing that when it is about to
// expire or is refused. Each request to the MCP server goes through base, at
// most two of them, and no other request does. A request with a body needs GetBody.
//
// A 401 or 403 comes back as a [*LoginError], [*RefreshError] or [*RefusedError].
func (c *Client) Send(base http.RoundTripper, request *http.Request) (*http.Response, error) {
	key, signIn, err := c.load()
	if err != nil {
		return nil, err
	}
	a := &attempt{client: c, base: base, request: request, key: key, signIn: signIn, secrets: signIn.secrets()}
	if expiresSoon(signIn.Token) {
		a.refresh("") // if that fails, the server may still take the token
	}
	response, err := a.send()
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusUnauthorized && a.renewAfter(parseChallenge(response.Header)) {
		_ = response.Body.Close()
		response, err = a.send()
		if err != nil {
			return nil, err
		}
	}
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		defer response.Body.Close()
		return nil, a.explain(response)
	}
	if response.StatusCode >= http.StatusBadRequest && a.signIn.Token != nil {
		a.hideTokens(response)
	}
	return response, nil
}

// An attempt is one call of Send.
type attempt struct {
	client  *Client
	base    http.RoundTripper
	request *http.Request
	key     string
	signIn  SignIn
	secrets secrets // of every sign-in that it has held

	refreshed  bool
	refreshErr error
}

func (a *attempt) send() (*http.Response, error) {
	request := a.request.Clone(a.request.Context())
	if request.GetBody != nil {
		body, err := request.GetBody()
		if err != nil {
			return nil, err
		}
		request.Body = body
	}
	if a.signIn.Token != nil {
		request.Header.Set("Authorization", "Bearer "+a.signIn.Token.AccessToken)
	}
	return a.base.RoundTrip(request)
}

// renewAfter reports whether a 401 has led to another token, with which to send once more.
func (a *attempt) renewAfter(refusal challenge) bool {
	refused := a.signIn.Token
	if refused == nil || refusal.lacksScope() {
		return false
	}
	moved := cmp.Or(refusal.metadataURL(), a.signIn.MetadataURL) != a.signIn.MetadataURL
	if a.refreshed && (a.refreshErr == nil || !moved) {
		return false
	}
	a.refresh(refusal.metadataURL())
	return a.signIn.Token != nil && a.signIn.Token.AccessToken != refused.AccessToken
}

func (a *attempt) refresh(metadataURL string) {
	fresh, err := a.client.refresh(a.request.Context(), a.key, a.signIn.Token, metadataURL)
	a.refreshed = true
	a.refreshErr = err
	if err == nil {
		a.signIn = fresh
		a.secrets = append(a.secrets, fresh.secrets()...)
	}
}

// readRefusal returns the start of a failed request's body. What arrived before a break still counts.
func readRefusal(response *http.Response) []byte {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	return body
}

// hideTokens keeps a token that the server echoes out of the caller's errors.
func (a *attempt) hideTokens(response *http.Response) {
	shown := strings.NewReader(a.secrets.hide(string(readRefusal(response))))
	response.ContentLength = -1
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(shown, response.Body), response.Body}
}
