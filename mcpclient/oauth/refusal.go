package oauth

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A refusal is the MCP server's 401 or 403.
type refusal struct {
	challenge
	status int
	said   string // the status and the server's words
}

func (r refusal) errorf(format string, args ...any) error {
	return &RefusedError{Status: r.status, Reason: fmt.Sprintf(format, args...)}
}

// explain turns a 401 or 403 into an error that names the next step.
func (a *attempt) explain(response *http.Response) error {
	r := refusal{challenge: parseChallenge(response.Header), status: response.StatusCode}
	words := joinWords(r.challenge["error_description"], wordsOf(readRefusal(response)))
	r.said = describe(r.status, a.secrets.plain(cmp.Or(words, r.challenge["error"])))
	if r.status == http.StatusForbidden && !r.lacksScope() {
		return r.errorf("it forbids the request (%s); check what %s may do", r.said, a.credentials())
	}
	if err := a.remember(r.challenge); err != nil {
		r.said += fmt.Sprintf("; a sign-in cannot be stored: %v", err)
	}
	switch {
	case errors.Is(a.refreshErr, transport.ErrAuthorizationServerChanged):
		return a.loginError("it needs a sign-in, as it has another authorization server now (%s)", r.said)
	case a.refreshErr != nil && r.status == http.StatusUnauthorized:
		return fmt.Errorf("it refused the token (%s), and %w", r.said, &RefreshError{a.client.Server, a.refreshErr})
	case a.signIn.Token == nil && !a.knownToUseOAuth():
		if err := a.explainOtherCredentials(r); err != nil {
			return err
		}
	}
	if r.lacksScope() {
		return a.explainScopes(r)
	}
	if a.signIn.Ended != "" {
		return a.loginError("it needs a sign-in (%s), as %s", r.said, a.signIn.Ended)
	}
	if a.signIn.Token != nil && len(a.client.forbiddenScopes(r.scopes())) > 0 && a.signIn.Token.RefreshToken != "" {
		return a.explainScopes(r) // a token that was just renewed is not enough
	}
	return a.loginError("it needs a sign-in (%s)", r.said)
}

func (a *attempt) loginError(format string, args ...any) error {
	return &LoginError{Server: a.client.Server, Reason: fmt.Sprintf(format, args...)}
}

// remember leaves a challenge for the next login.
func (a *attempt) remember(c challenge) error {
	return a.client.Store.Update(a.key, func(s *SignIn) error {
		s.MetadataURL = cmp.Or(c.metadataURL(), s.MetadataURL)
		s.WantedScopes = union(s.WantedScopes, c.scopes())
		return nil
	})
}

func (a *attempt) explainScopes(r refusal) error {
	list := func(scopes []string) string { return a.secrets.plain(strings.Join(scopes, " ")) }
	needs := fmt.Sprintf("it needs more permissions (%s)", cmp.Or(list(r.scopes()), "it does not say which"))
	setting := advice.Pick(`the entry's "oauth.scopes"`, "Settings.Scopes")
	if forbidden := a.client.forbiddenScopes(r.scopes()); len(forbidden) > 0 {
		return r.errorf("%s than %s allows (%s); add %s there, then %s",
			needs, setting, r.said, list(forbidden), loginAdvice(a.client.Server))
	}
	if a.signIn.Token != nil && len(r.scopes()) > 0 && len(without(r.scopes(), a.signIn.Scopes)) == 0 {
		return a.loginError("%s, which the last sign-in asked for in vain (%s); have them granted to the account",
			needs, r.said)
	}
	return a.loginError("%s (%s)", needs, r.said)
}

func (a *attempt) knownToUseOAuth() bool {
	return a.client.Settings.given() || a.signIn.ClientID != "" || a.signIn.Ended != ""
}

// explainOtherCredentials returns nil if a sign-in is what the server wants.
func (a *attempt) explainOtherCredentials(r refusal) error {
	offered := r.metadataURL() != ""
	if names := credentialHeaders(a.request.Header); names != "" {
		if offered {
			return r.errorf("it refused the credentials in %s (%s); check them, or sign in too if it wants both",
				names, r.said)
		}
		return r.errorf("it refused the credentials in %s (%s); check them", names, r.said)
	}
	if offered || a.client.offersOAuth(a.request.Context()) {
		return nil
	}
	headers := advice.Pick(`the entry's "headers"`, "Config.Headers")
	return r.errorf("it wants credentials (%s) and offers no OAuth; put its key or token in %s", r.said, headers)
}

func (a *attempt) credentials() string {
	if a.signIn.Token != nil {
		return "the signed-in account"
	}
	if names := credentialHeaders(a.request.Header); names != "" {
		return "the credentials in " + names
	}
	return "a caller without credentials"
}

// credentialHeaders names the headers of a request that seem to hold a credential.
func credentialHeaders(header http.Header) string {
	var names []string
	for name := range header {
		if safetext.SecretName(name) && !strings.HasPrefix(name, "Mcp-") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " and ")
}
