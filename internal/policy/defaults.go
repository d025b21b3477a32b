package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// credentialPlaces are the well-known ones, and notCredentials the examples among them.
var (
	credentialPlaces = sync.OnceValue(func() []*pathPattern {
		return restrictions(strings.Fields(`**/.ssh/ **/.aws/ **/.gnupg/ **/.azure/ **/.kube/ **/.password-store/
			**/.env **/.env.* **/.envrc **/.netrc **/.npmrc **/.pypirc **/.pgpass **/.my.cnf **/.git-credentials
			**/.vault-token **/.docker/config.json **/.config/gcloud/ **/.config/gh/hosts.yml **/.cargo/credentials*
			**/.claude/.credentials.json **/.claude.json **/.codex/auth.json **/Library/Keychains/ /proc/*/environ`))
	})
	notCredentials = strings.Fields(".env.example .env.sample .env.template .env.dist .env.defaults")
)

func restrictions(texts []string) (patterns []*pathPattern) {
	for _, text := range texts {
		if p, err := parsePath(text, false); err == nil { // each is ours, or escaped
			patterns = append(patterns, p.(*pathPattern))
		}
	}
	return patterns
}

// anyButProse is a key that no rule can have.
const anyButProse = "**"

var everyString = &condition{key: anyButProse}

// ownFiles refuses a call that names the bridge's own config or state, and a write that could move them away.
func (p *Policy) ownFiles(call *Call, args *arguments) Verdict {
	for _, v := range args.under(everyString).values {
		for _, own := range p.protected {
			if own.maybe(v) || !call.Reads && own.isBelow(v) {
				why := fmt.Sprintf("%q may reach the bridge's own config or state (%s), which is not for a model; "+
					"the user can use `mcpbridge call` for that", shorten(v.text()), unescape(own.text))
				return Verdict{Effect: Deny, Rule: "default: the bridge's own files", Why: why, Conditional: true}
			}
		}
	}
	return Verdict{}
}

// isBelow reports whether the value names a folder above the pattern's. The home
// folder and the project, and those above them, do not count, as many writes name them.
func (p *pathPattern) isBelow(v *value) bool {
	at := v.args.place
	within := func(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }
	for _, reading := range v.path().paths {
		isAbove := slices.ContainsFunc(p.place(at).paths, func(own string) bool { return within(own, reading) })
		if isAbove && reading != at.Home && within(reading, at.Home) && !within(at.Project, reading) {
			return true
		}
	}
	return false
}

func shorten(text string) string { return strings.ToValidUTF8(text[:min(len(text), 200)], "") }

// credentials asks about a call that names a place for credentials, unless the path of an allow rule that holds does too.
func credentials(call *Call, args *arguments, allowing []*rule) Verdict {
	for _, v := range args.under(everyString).values {
		place := credentialsIn(v.path().paths, args.place)
		if place == "" || slices.ContainsFunc(allowing, func(r *rule) bool { return r.namesCredentials(v) }) {
			continue
		}
		line := fmt.Sprintf("%s(%s:%s)", call.Tool.FullName, args.keyOf(v), Escape(place))
		why := fmt.Sprintf("%s is a well-known place for credentials; to allow it, add %q to permissions.allow", place, line)
		return Verdict{Effect: Ask, Rule: "default: credentials in " + place, Why: why, Conditional: true}
	}
	return Verdict{}
}

// credentialsIn returns the first of the paths that is such a place, or "".
func credentialsIn(paths []string, at *Place) string {
	for _, path := range paths {
		folded := fold(path)
		isPlace := func(p *pathPattern) bool { return p.folded.matchIn(p.place(at).folded, folded) }
		isExample := slices.Contains(notCredentials, folded[strings.LastIndex(folded, "/")+1:])
		isText := strings.Contains(path, "\n") // which may well speak of such a place
		if !isExample && !isText && slices.ContainsFunc(credentialPlaces(), isPlace) {
			return path
		}
	}
	return ""
}

// namesCredentials reports whether the value fits a path of the rule's that itself spells such a place.
func (r *rule) namesCredentials(v *value) bool {
	return slices.ContainsFunc(r.conditions, func(c *condition) bool {
		p, isPath := c.pattern.(*pathPattern)
		if !isPath || c.negated || !p.surely(v) {
			return false
		}
		spelt := "/" + strings.TrimLeft(strings.ReplaceAll(unescape(p.text), "*", ""), "/")
		return credentialsIn([]string{spelt, strings.TrimRight(spelt, "/")}, v.args.place) != ""
	})
}

// keyOf returns the argument that has a value.
func (a *arguments) keyOf(v *value) (key string) {
	for _, m := range a.members {
		if strings.Contains(string(m.Value), string(v.raw)) {
			key = cmp.Or(key, m.Key)
		}
	}
	return cmp.Or(key, "KEY")
}

const interactionKey = "anthropic/requiresUserInteraction"

// WantsPerson reports whether its server has a person approve each call.
func (t *Tool) WantsPerson() bool {
	return rawjson.Bool(t.Listed, "_meta", interactionKey) || rawjson.Bool(t.Listed, "annotations", interactionKey)
}
