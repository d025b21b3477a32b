package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/spelling"
)

// An entry's keys that are not read fall into these kinds, or are unknown.
var (
	// ownKeys are those that a misspelling is looked for among.
	ownKeys = strings.Fields(`command args env envFile cwd url headers headersHelper oauth tls
		timeout maxTimeout startTimeout readOnly includeTools excludeTools disabledTools askTools
		parallel perClient disabled enabled`)

	// harmlessKeys describe a server, or tune a client in a way that nobody would miss.
	harmlessKeys = strings.Fields(`description name title displayName id icon icons iconPath gallery version
		author homepage documentation docs repository license category tags metadata capabilities
		comment comments note notes source settings dev required alwaysLoad watchPaths
		auth oauth oauth.enabled lifecycle logging tokenCacheDir token_cache_dir clientName client_name
		supports_parallel_tool_calls`)

	// unusedKeys have an effect in their client that a user may look for here. None restricts a server.
	unusedKeys = strings.Fields(`autoApprove alwaysAllow autoApproved trust tools tls
		authProviderType targetAudience targetServiceAccount oauth_resource oauthCommand oauth_command
		manual manualRedirectUri manual_redirect_uri sslVerify requestOptions.verifySsl requestOptions.proxy
		oauth.authServerMetadataUrl oauth.authorizationUrl oauth.tokenUrl oauth.audiences oauth.tokenParamName`)

	// fileKeys may stand at the top of a file that is only about servers, beside the settings.
	fileKeys = strings.Fields(`mcpServers servers mcp_servers mcp permissions hooks profiles inputs imports
		description name version comment disabledMcpServers disabledMcpjsonServers sandbox`)
)

// isNote reports whether a key is of the kind that people write for want of comments.
func isNote(key string) bool { return key != "" && strings.ContainsAny(key[:1], "_$#/") }

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	keyWord = lazyRegexp(`[A-Z]?[a-z]+|[A-Z]+`)
	// A key with a forbidding word restricts unless it is off.
	forbiddingWord = lazyRegexp(`^(sandbox|den(y|ied)|block(ed|list)?$|blacklist|disallow|forbid|restrict|exclude|` +
		`disable|isolat|jail|confine|permission|polic(y|ies)|approval|confirm|filter|roots)`)
	// A key with a permitting word leaves out all that it does not list, so it restricts unless it is true.
	permittingWord = lazyRegexp(`^(allow|whitelist|permit|include|only|network)`)
)

// restricts reports whether a key that is not known sounds like a limit on what a server may do.
func restricts(m rawjson.Member) bool {
	for _, word := range keyWord().FindAllString(m.Key, -1) {
		word = strings.ToLower(word)
		if forbiddingWord().MatchString(word) && !foreign.IsOff(m.Value) {
			return true
		}
		if permittingWord().MatchString(word) && !rawjson.Absent(m.Value) && !rawjson.Bool(m.Value) {
			return true
		}
	}
	return slices.ContainsFunc(rawjson.Parse(m.Value), restricts)
}

// misspelt returns an error if key is nearly, but not quite, one of ours.
func misspelt(key string, ours []string) error {
	if slices.Contains(ours, key) {
		return nil
	}
	for _, own := range ours {
		if spelling.Resembles(key, own) {
			return fmt.Errorf("unknown key %q; did you mean %q?", key, own)
		}
	}
	return nil
}

// checkPlace refuses rules that stand where they would have no effect.
func checkPlace(object rawjson.Object, keys ...string) error {
	for _, key := range keys {
		if value := object.Get(key); value != nil && !startable(value) {
			return fmt.Errorf(`%q has no effect there; rules go in the top-level `+
				`"permissions": {"allow": […], "ask": […], "deny": […]}`, key)
		}
	}
	return nil
}

// unknownKeys returns the top-level keys that mean nothing here. A client's general settings have none.
func (f *File) unknownKeys() (keys []string) {
	if f.isGeneralSettings() {
		return nil
	}
	known := slices.Concat(fileKeys, settingKeys, f.names())
	if f.takesProjects() {
		known = append(known, "projects")
	}
	for _, m := range f.top {
		if !isNote(m.Key) && !slices.Contains(known, m.Key) {
			keys = append(keys, m.Key)
		}
	}
	return keys
}

func quoted(keys []string) string { return `"` + strings.Join(keys, `", "`) + `"` }
