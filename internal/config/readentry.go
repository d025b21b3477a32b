package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-shellwords"

	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

var (
	commandKeys = []string{"command", "executable"}
	urlKeys     = []string{"httpUrl", "baseUrl", "base_url", "serverUrl", "server_url", "url"}
)

func startable(entry json.RawMessage) bool {
	has := func(key string) bool { return rawjson.Get(entry, key) != nil }
	return slices.ContainsFunc(commandKeys, has) || slices.ContainsFunc(urlKeys, has)
}

// readEntry reads a server or a hook under any client's key names.
func readEntry(value json.RawMessage, d foreign.Dialect, timeoutUnit unitRule) Entry {
	if rawjson.Kind(value) != '{' {
		return Entry{Fault: errors.New(`it must be an object with a "command" or a "url"`)}
	}
	var e Entry
	r := &reader{entry: &e, left: rawjson.Parse(value)}
	_, repeated := rawjson.RepeatedKey(value) // its line is counted from the entry's start
	e.fail(repeated)
	e.fail(checkPlace(r.left, "permissions", "allow", "ask", "deny"))
	e.Parallel = r.flag("parallel", false)
	if r.kind("roots") != '[' { // another client's list of folders is a restriction
		e.Roots = r.flag("roots", false)
	}
	e.Connected = r.flag("connected", false)
	r.readPerClient()
	r.readSwitches()
	r.readCommand(d)
	r.readEnvironment()
	r.readRemote()
	r.readTimeouts(timeoutUnit)
	r.readToolRules()
	r.readConfinement()
	r.finish(ownKeys...)
	if d == foreign.Mcporter && e.URL != "" { // it prefers the URL
		e.Command = ""
		e.Args = nil
	}
	e.fail(e.checkTarget(value))
	return e
}

func (e *Entry) checkTarget(written json.RawMessage) error {
	switch {
	case e.Disabled || (e.Command == "") != (e.URL == ""):
		return nil
	case e.Command != "":
		return errors.New(`it has both a "command" and a "url"; keep one`)
	case rawjson.Get(written, "url") != nil:
		return errors.New(`its "url" is empty; fill it in, or add "disabled": true`)
	}
	return errors.New(`it needs either a "command" or a "url"; give it one, or add "disabled": true`)
}

func (r *reader) readPerClient() {
	given := !rawjson.Absent(r.left.Get("perClient"))
	if on := r.flag("perClient", false); given {
		r.entry.PerClient = &on
	}
}

func (r *reader) readSwitches() {
	disabled := r.flag("disabled", false)
	enabled := r.flag("enabled", true)
	active := r.flag("isActive", true)
	r.entry.Disabled = disabled || !enabled || !active
}

func (r *reader) readCommand(d foreign.Dialect) {
	e := r.entry
	switch r.kind("command") {
	case '{': // older Zed
		nested := rawjson.Parse(r.left.Take("command"))
		e.Command = r.scalar("command.path", nested.Take("path"))
		for _, m := range nested {
			r.left.Set(m.Key, m.Value)
		}
		e.Args = r.list("args")
	case '[': // opencode
		e.setWords(r.list("command", "args"))
	default:
		e.Command = r.text(commandKeys...)
		e.Args = r.list("args")
		if len(e.Args) == 0 && isCommandLine(e.Command, d) {
			e.splitCommand()
		}
	}
	e.Cwd = r.text("cwd")
}

// isCommandLine tells "npx -y server" from a path with a space in it.
func isCommandLine(command string, d foreign.Dialect) bool {
	first, _, several := strings.Cut(command, " ")
	return several && (d == foreign.Mcporter && !exists(command) || !strings.ContainsAny(first, `/\${`))
}

func (e *Entry) splitCommand() {
	parser := &shellwords.Parser{}
	words, err := parser.Parse(e.Command)
	if err != nil || parser.Position >= 0 {
		e.fail(errors.New(`its "command" is shell code; write "command": "sh", "args": ["-c", "…"]`))
		return
	}
	e.setWords(words)
}

func (e *Entry) setWords(words []string) {
	if len(words) > 0 {
		e.Command = words[0]
		e.Args = words[1:]
	}
}

func (r *reader) readEnvironment() {
	e := r.entry
	e.Env = r.table("env", "environment")
	e.EnvFile = r.text("envFile")
	passed := r.left.Take("env_vars") // Codex
	if rawjson.Kind(passed) != '[' && !rawjson.Absent(passed) {
		r.want("env_vars", "a list of names")
	}
	for item := range rawjson.Items(passed) {
		name := cmp.Or(rawjson.Text(item), rawjson.Text(item, "name"))
		if name == "" {
			r.want("env_vars", "a list of names")
		}
		if _, given := e.Env[name]; !given {
			e.Env[name] = "${" + name + ":-}"
		}
	}
}

func (r *reader) readTimeouts(timeoutUnit unitRule) {
	e := r.entry
	e.Timeout = cmp.Or(
		r.duration("timeout", timeoutUnit),
		r.duration("tool_timeout_sec", always(time.Second)),
	)
	e.MaxTimeout = r.duration("maxTimeout", always(0))
	e.StartTimeout = cmp.Or(
		r.duration("startTimeout", always(0)),
		r.duration("startup_timeout_sec", always(time.Second)),
		r.duration("startup_timeout_ms", always(time.Millisecond)),
	)
}

func (r *reader) readRemote() {
	e := r.entry
	e.URL = strings.TrimSpace(r.text(urlKeys...))
	for _, key := range []string{"type", "transport", "transportType"} {
		if rawjson.Text(r.left.Take(key)) == "sse" {
			e.Type = "sse"
		}
	}
	r.readHeaders()
	r.readOAuth()
	r.readTLS()
	r.readRequestOptions()
	if e.TLS.Key != "" && e.TLS.Cert == "" {
		e.fail(errors.New(`"tls" has a "key" and no "cert"; name the certificate's file too`))
	}
}

func (r *reader) readHeaders() {
	e := r.entry
	e.Headers = r.table("headers", "http_headers")
	e.HeadersHelper = r.text("headersHelper", "http_headers_helper")
	for header, name := range r.table("env_http_headers") {
		e.Headers[header] = "${" + name + "}"
	}
	if token := r.text("bearerToken", "bearer_token"); token != "" {
		e.Headers["Authorization"] = "Bearer " + token
	}
	if name := r.text("bearer_token_env_var", "bearerTokenEnv", "bearer_token_env"); name != "" {
		e.Headers["Authorization"] = "Bearer ${" + name + "}"
	}
}

func (r *reader) readOAuth() {
	o := &r.entry.OAuth
	// mcporter and Codex write these in the entry itself.
	o.ClientID = r.text("oauthClientId", "oauth_client_id")
	o.ClientSecret = r.text("oauthClientSecret", "oauth_client_secret")
	if name := r.text("oauthClientSecretEnv", "oauth_client_secret_env"); name != "" {
		o.ClientSecret = "${" + name + "}"
	}
	o.RedirectURI = r.text("oauthRedirectUrl", "oauth_redirect_url")
	o.Scopes = r.words("scopes", "oauthScope", "oauth_scope")

	for _, key := range []string{"auth", "oauth"} { // Cursor has the first
		s := r.section(key)
		o.ClientID = cmp.Or(s.text("clientId", "client_id", "CLIENT_ID"), o.ClientID)
		o.ClientSecret = cmp.Or(s.text("clientSecret", "client_secret", "CLIENT_SECRET"), o.ClientSecret)
		o.ClientMetadataURL = cmp.Or(s.text("clientMetadataUrl"), o.ClientMetadataURL)
		o.RedirectURI = cmp.Or(s.text("redirectUri", "redirect_uri", "redirectUrl", "callback_url"), o.RedirectURI)
		o.CallbackPort = cmp.Or(s.port("callbackPort", "callback_port"), o.CallbackPort)
		if scopes := s.words("scopes", "scope"); scopes != nil {
			o.Scopes = scopes
		}
		s.finish("clientId", "clientSecret", "clientMetadataUrl", "redirectUri", "callbackPort", "scopes")
	}
}

func (r *reader) readTLS() {
	t := &r.entry.TLS
	s := r.section("tls")
	t.CA = s.text("ca")
	t.Cert = cmp.Or(s.text("cert"), r.text("clientCert", "client_cert"))
	t.Key = cmp.Or(s.text("key"), r.text("clientKey", "client_key"))
	s.finish("ca", "cert", "key")
}

// readRequestOptions reads where Continue keeps headers and certificates.
func (r *reader) readRequestOptions() {
	e := r.entry
	options := r.section("requestOptions")
	maps.Copy(e.Headers, options.table("headers"))
	e.TLS.CA = cmp.Or(e.TLS.CA, options.text("caBundlePath"))
	client := options.section("clientCertificate")
	e.TLS.Cert = cmp.Or(e.TLS.Cert, client.text("cert"))
	e.TLS.Key = cmp.Or(e.TLS.Key, client.text("key"))
	client.finish()
	options.finish()
}
