package cloud

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const (
	// keptFor is the longest that a fetched grant is used.
	keptFor = 5 * time.Minute
	// fetchTime leaves a person time to unlock a keychain.
	fetchTime = time.Minute
)

// A grant lets requests in: a token, or AWS keys in the format of a credential_process.
type grant struct {
	token           string
	AccessKeyID     string    `json:"AccessKeyId"`
	SecretAccessKey string    `json:"SecretAccessKey"`
	SessionToken    string    `json:"SessionToken"`
	Expiration      time.Time `json:"Expiration"`
}

// A login is where an account's grants come from.
type login struct {
	source  string // for messages
	secrets []string
	fixed   *grant
	// Without a fixed grant, fetch gets one. The key is a digest of all that decides which.
	fetch func(context.Context, sender) (*grant, error)
	key   string
}

// fetched has the grants that are still good, by their login's key.
var fetched struct {
	running singleflight.Group
	grants  sync.Map
}

type lease struct {
	*grant
	until time.Time
}

func keyOf(parts ...any) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return string(digest[:])
}

func (l *login) forget() { fetched.grants.Delete(l.key) }

func (l *login) grant(ctx context.Context, send sender) (*grant, error) {
	if l.fixed != nil {
		return l.fixed, nil
	}
	// Callers with one login share a fetch, which therefore outlives any of them.
	done := fetched.running.DoChan(l.key, func() (any, error) { return l.renew(context.WithoutCancel(ctx), send) })
	select {
	case result := <-done:
		g, _ := result.Val.(*grant)
		return g, result.Err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (l *login) renew(ctx context.Context, send sender) (*grant, error) {
	if known, found := fetched.grants.Load(l.key); found && time.Now().Before(known.(*lease).until) {
		return known.(*lease).grant, nil
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	g, err := l.fetch(ctx, send)
	if err != nil {
		return nil, err
	}
	life := keptFor
	if !g.Expiration.IsZero() {
		life = min(life, time.Until(g.Expiration)-time.Minute)
	}
	fresh := &lease{grant: g, until: time.Now().Add(life).Round(0)} // by the wall clock, which goes on during sleep
	fetched.grants.Store(l.key, fresh)
	time.AfterFunc(life, func() { fetched.grants.CompareAndDelete(l.key, fresh) })
	return g, nil
}

// refused is a failure to sign in that another try would not mend.
func refused(format string, args ...any) error {
	return &claude.Error{Message: fmt.Sprintf(format, args...), Header: http.Header{"X-Should-Retry": {"false"}}}
}

// tokenIn is the login of a token that one of the variables holds, if any does.
func (v variables) tokenIn(names ...string) (login, bool) {
	for _, name := range names {
		if token := v.first(name); token != "" {
			return login{source: name, fixed: &grant{token: token}}, true
		}
	}
	return login{}, false
}

// A helper is a shell command that prints a grant. A provider's own command knows every other way to sign in.
type helper struct {
	source, command string
	// advice says what to do if it fails.
	advice string
}

// login runs the helper with a caller's variables. What it has printed is kept until they or files change.
func (h helper) login(v variables, files ...any) login {
	spec := proc.Spec{
		Command:   "/bin/sh",
		Args:      []string{"-c", h.command},
		Dir:       "/",
		Env:       maps.Clone(v),
		Inherited: proc.InheritedFrom(v),
	}
	for _, name := range []string{"_", "PWD", "OLDPWD", "SHLVL"} { // a shell's own, which change from command to command
		delete(spec.Env, name)
	}
	const shortestSecret = 8 // a shorter value is a switch, such as "true"
	secretName := regexp.MustCompile(`SECRET|PASSWORD|(TOKEN|KEY)$`)
	var secrets []string
	for name, value := range v {
		if secretName.MatchString(name) && len(value) >= shortestSecret {
			secrets = append(secrets, value)
		}
	}
	fetch := func(ctx context.Context, _ sender) (*grant, error) {
		printed, err := proc.Output(ctx, spec)
		if err != nil {
			return nil, refused("no credentials from %s: %v; %s", h.source, err, h.advice)
		}
		if words := strings.Fields(string(printed)); len(words) == 1 && words[0][0] != '{' {
			return &grant{token: words[0]}, nil
		}
		g := new(grant)
		if rawjson.Unmarshal(printed, g) != nil || g.SecretAccessKey == "" {
			return nil, refused("%s printed no credentials; %s", h.source, h.advice)
		}
		return g, nil
	}
	return login{source: h.source, secrets: secrets, fetch: fetch, key: keyOf(h.command, spec.Env, files)}
}
