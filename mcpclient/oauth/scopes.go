package oauth

import (
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/lists"
)

const offlineAccess = "offline_access" // asks for a refresh token

func (c *Client) configuredScopes() []string {
	return union(strings.Fields(strings.Join(c.Settings.Scopes, " ")))
}

// scopesToAsk adds offline_access to configured scopes too, as it allows nothing more on the server.
func (c *Client) scopesToAsk(found *discovery, before SignIn) []string {
	scopes := c.configuredScopes()
	if len(scopes) == 0 {
		scopes = neededScopes(found, before)
	}
	if len(scopes) > 0 && slices.Contains(found.metadata.ScopesSupported, offlineAccess) {
		scopes = union(scopes, []string{offlineAccess})
	}
	return scopes
}

// neededScopes keeps those of the sign-in before, so that a step up loses none.
func neededScopes(found *discovery, before SignIn) []string {
	scopes := before.WantedScopes
	if before.Issuer == found.metadata.Issuer {
		scopes = union(before.Scopes, scopes)
	}
	if len(scopes) == 0 {
		return found.scopes
	}
	return scopes
}

// forbiddenScopes returns those of wanted that the settings do not let a login ask for.
func (c *Client) forbiddenScopes(wanted []string) []string {
	configured := c.configuredScopes()
	if len(configured) == 0 {
		return nil
	}
	return without(wanted, configured)
}

func union(all ...[]string) []string {
	items := slices.DeleteFunc(slices.Concat(all...), func(item string) bool { return item == "" })
	return lists.Distinct(items)
}

func without(list, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(unwanted, item) })
}
