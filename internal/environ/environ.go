// Package environ is what a caller brings to a request, and what a result has taken from that.
//
// Each request has one [Environment]. Nothing is ever borrowed from another caller's.
package environ

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// An Environment is a caller's variables, umask and project. It is never changed once it is in use.
type Environment struct {
	Variables map[string]string `json:"variables,omitzero"`
	// Disputed has the variables whose value is not known, as commands that differ in them were given one socket.
	Disputed []string `json:"disputed,omitzero"`
	// Umask is nil for that of this process.
	Umask *fs.FileMode `json:"umask,omitzero"`
	// Project is the folder of the caller's project, or "" if it has none.
	Project string `json:"project,omitzero"`
	// Consented is set for an MCP client, which has asked its user before it ran anything in its directory.
	Consented bool `json:"-"`
}

// Own returns the variables of this process.
func Own() *Environment {
	e := &Environment{Variables: make(map[string]string)}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		e.Variables[name] = value
	}
	return e
}

// Bare returns an Environment with only what programs need in order to run, as this process has that.
func Bare() *Environment {
	variables := proc.Inherited()
	for _, name := range proc.SettingNames() {
		delete(variables, name)
	}
	return &Environment{Variables: variables}
}

// APINames are the variables that say how to reach the API. They only make sense together.
var APINames = []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_BASE_URL"}

// CloudNames are a cloud provider's variables.
type CloudNames struct {
	// Account has those that hold or find credentials, or say which host gets them. They only make sense together.
	Account []string
	// Place has those that choose among the provider's own regions and projects.
	Place []string
}

// Clouds has the variables of each cloud provider.
var Clouds = map[string]CloudNames{
	"bedrock": {
		Account: strings.Fields(`AWS_BEARER_TOKEN_BEDROCK AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN
			AWS_PROFILE AWS_DEFAULT_PROFILE AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_ROLE_ARN AWS_WEB_IDENTITY_TOKEN_FILE
			AWS_CONTAINER_CREDENTIALS_FULL_URI AWS_CONTAINER_CREDENTIALS_RELATIVE_URI
			AWS_CONTAINER_AUTHORIZATION_TOKEN AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE ANTHROPIC_BEDROCK_BASE_URL
			AWS_ENDPOINT_URL_BEDROCK_RUNTIME AWS_ENDPOINT_URL AWS_IGNORE_CONFIGURED_ENDPOINT_URLS`),
		Place: strings.Fields("AWS_REGION AWS_DEFAULT_REGION"),
	},
	"vertex": {
		Account: strings.Fields(`CLOUDSDK_AUTH_ACCESS_TOKEN GOOGLE_OAUTH_ACCESS_TOKEN GOOGLE_APPLICATION_CREDENTIALS
			CLOUDSDK_CONFIG ANTHROPIC_VERTEX_BASE_URL`),
		Place: strings.Fields("CLOUD_ML_REGION ANTHROPIC_VERTEX_PROJECT_ID GOOGLE_CLOUD_PROJECT"),
	},
	"foundry": {
		Account: strings.Fields(`ANTHROPIC_FOUNDRY_API_KEY ANTHROPIC_FOUNDRY_AUTH_TOKEN ANTHROPIC_FOUNDRY_RESOURCE
			ANTHROPIC_FOUNDRY_BASE_URL AZURE_CONFIG_DIR`),
	},
}

// apiGroups returns the variables of every provider, in the groups that are kept or replaced whole.
func apiGroups() [][]string {
	groups := [][]string{APINames}
	for _, provider := range slices.Sorted(maps.Keys(Clouds)) {
		groups = append(groups, Clouds[provider].Account, Clouds[provider].Place)
	}
	return groups
}

// Has reports whether any of names has a value.
func (e *Environment) Has(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return e.Variables[name] != "" })
}

// HasAPI reports whether any of [APINames] has a value.
func (e *Environment) HasAPI() bool { return e.Has(APINames) }

// Inherited returns the variables that a server or a hook gets without naming them.
func (e *Environment) Inherited() map[string]string { return proc.InheritedFrom(e.Variables) }

// Zone returns the caller's TZ. A nil Environment is this process's.
func (e *Environment) Zone() (zone string, set bool) {
	if e == nil {
		return os.LookupEnv("TZ")
	}
	zone, set = e.Variables["TZ"]
	return zone, set
}

// Now returns the time in the caller's zone, or in this process's if that is not known by name.
func (e *Environment) Now() time.Time {
	zone, set := e.Zone()
	if !set {
		return time.Now()
	}
	location, err := time.LoadLocation(strings.TrimPrefix(zone, ":"))
	if err != nil {
		return time.Now()
	}
	return time.Now().In(location)
}

// With returns e with other variables. It keeps those that children inherit, and the API's, unless they are given.
func (e *Environment) With(variables map[string]string) *Environment {
	next := &Environment{Variables: variables, Umask: e.Umask, Project: e.Project}
	merged := e.Inherited()
	for _, group := range apiGroups() {
		for _, name := range group {
			if value, set := e.Variables[name]; set && !next.Has(group) {
				merged[name] = value
			}
		}
	}
	maps.Copy(merged, variables)
	next.Variables = merged
	return next
}

// After returns e for a socket that earlier was given too. The variables in which the two differ are disputed.
func (e *Environment) After(earlier *Environment) *Environment {
	next := *e
	next.Disputed = slices.Clone(earlier.Disputed)
	for _, variables := range []map[string]string{e.Variables, earlier.Variables} {
		for name := range variables {
			if e.variable(name) != earlier.variable(name) && !slices.Contains(next.Disputed, name) {
				next.Disputed = append(next.Disputed, name)
			}
		}
	}
	return &next
}
