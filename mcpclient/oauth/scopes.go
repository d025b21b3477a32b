package oauth

import (
	"slices"
	"strings"
)

const offlineAccess = "offline_access" // asks for a refresh token

func (c *Client) configuredScopes() []string {
	return union(strings.Fields(strings.Join(c.Settings.Scopes, " ")))
}

// scopesToAsk keeps the scopes of the sign-in before, so that a step up loses none.
func (c *Client) scopesToAsk(found *discovery, before SignIn) []string {
	if configured := c.configuredScopes(); len(configured) > 0 {
		return configured
	}
	scopes := before.WantedScopes
	if before.Issuer == found.metadata.Issuer {
		scopes = union(before.Scopes, scopes)
	}
	if len(scopes) == 0 {
		scopes = found.scopes
	}
	if len(scopes) > 0 && slices.Contains(found.metadata.ScopesSupported, offlineAccess) {
		scopes = union(scopes, []string{offlineAccess})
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

func union(lists ...[]string) []string {
	var all []string
	for _, item := range slices.Concat(lists...) {
		if item != "" && !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

func without(list, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(unwanted, item) })
}
