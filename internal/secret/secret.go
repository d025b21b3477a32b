// Package secret gives the values of stored secrets, and runs the commands that print some of them.
package secret

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/cloud"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

const (
	// MaxBytes bounds a value. Linux takes no longer variable.
	MaxBytes = 128 << 10
	// keptFor is how long a command's output is used.
	keptFor = 5 * time.Minute
	// retryAfter keeps one request from running a failing command many times.
	retryAfter = 2 * time.Second
	// commandTime leaves a person time to unlock a keychain.
	commandTime = time.Minute
)

// sessionNames lead a command to the user's keychain or agent.
var sessionNames = []string{"DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK", "GNUPGHOME", "PASSWORD_STORE_DIR"}

// printed has what commands have printed, by the command and its variables.
var printed struct {
	running singleflight.Group
	outputs sync.Map
}

type output struct {
	value   string
	expires time.Time
}

// Forget drops all that commands have printed.
func Forget() { printed.outputs.Clear() }

// Value returns a secret's value for the caller whose environment is being read.
func Value(name string, stored store.Secret, reading *environ.Reading) (string, error) {
	if stored.Command == "" {
		return stored.Value, nil
	}
	result, err := outputOf(stored, reading)
	if err != nil {
		reading.ExpireAt(time.Now().Add(retryAfter))
		return "", fmt.Errorf("the command of the secret %s failed: %w; "+
			"mend that, or store another with `mcpbridge secret set`", name, err)
	}
	reading.ExpireAt(result.expires)
	return result.value, nil
}

func outputOf(stored store.Secret, reading *environ.Reading) (*output, error) {
	spec, err := commandOf(stored, reading)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("%q %q %q", stored, spec.Env, proc.Settings(spec.Inherited))
	result, err, _ := printed.running.Do(key, func() (any, error) {
		if known, found := printed.outputs.Load(key); found {
			return known, nil
		}
		value, err := run(spec)
		if err != nil {
			return nil, err
		}
		fresh := &output{value: value, expires: time.Now().Add(keptFor)}
		printed.outputs.Store(key, fresh)
		time.AfterFunc(keptFor, func() { printed.outputs.CompareAndDelete(key, fresh) })
		return fresh, nil
	})
	if err != nil {
		return nil, err
	}
	return result.(*output), nil
}

// commandOf gives the command a server's clean environment, so that it does the same for cron as for a shell.
func commandOf(stored store.Secret, reading *environ.Reading) (proc.Spec, error) {
	spec := proc.Spec{
		Command:   "/bin/sh",
		Args:      []string{"-uc", stored.Command}, // an unset variable would give a wrong value
		Dir:       "/",
		Env:       make(map[string]string),
		Inherited: reading.Environment().Inherited(),
	}
	spec.Inherited["PATH"] = launcher.JoinPaths(stored.Path, spec.Inherited["PATH"])
	for _, name := range sessionNames {
		if value, set, _ := reading.Lookup(name); set { // one that is in dispute is left out
			spec.Env[name] = value
		}
	}
	named, err := launcher.ShellVariables(stored.Command, spec.Inherited, reading.Lookup)
	maps.Copy(spec.Env, named)
	return spec, err
}

func run(spec proc.Spec) (string, error) {
	late := fmt.Errorf("it did not end within %v", commandTime)
	ctx, cancel := context.WithTimeoutCause(context.Background(), commandTime, late)
	defer cancel()
	text, err := proc.Output(ctx, spec)
	if err != nil {
		return "", err
	}
	return Clean(text)
}

// Clean returns a value as it was typed or printed, less its last line break.
func Clean(text []byte) (string, error) {
	if len(text) > MaxBytes {
		return "", fmt.Errorf("the value is over the limit of %d bytes", MaxBytes)
	}
	text, err := safetext.Decode(text)
	if err != nil {
		return "", errors.New("the value is not UTF-8 text, which a variable must be")
	}
	value := strings.TrimSuffix(strings.TrimSuffix(string(text), "\n"), "\r")
	switch {
	case value == "":
		return "", errors.New("the value is empty")
	case strings.ContainsRune(value, 0):
		return "", errors.New("the value has a NUL byte, which no variable can hold")
	}
	return value, nil
}

// Credentials returns a provider's variables, all from the caller or else all from the store.
// So a stored key never goes to a caller's base URL, nor a caller's key to a stored one.
func Credentials(provider string, env *environ.Environment, state store.Dir) (claude.Credentials, error) {
	if err := cloud.Check(provider); err != nil {
		return claude.Credentials{}, err
	}
	if cloud.IsCloud(provider) {
		return cloudCredentials(provider, env, state)
	}
	values := env.Variables
	if !env.HasAPI() {
		var err error
		if values, err = storedValues(environ.APINames, env, state); err != nil {
			return claude.Credentials{}, err
		}
	}
	return claude.Credentials{
		Key:       values["ANTHROPIC_API_KEY"],
		AuthToken: values["ANTHROPIC_AUTH_TOKEN"],
		Headers:   values["ANTHROPIC_CUSTOM_HEADERS"],
		BaseURL:   values["ANTHROPIC_BASE_URL"],
	}, nil
}

// cloudCredentials lets a caller's region and project go with a stored account, since they lead to no other host.
func cloudCredentials(provider string, env *environ.Environment, state store.Dir) (claude.Credentials, error) {
	names := environ.Clouds[provider]
	values := make(map[string]string)
	if !env.Has(names.Account) {
		var err error
		if values, err = storedValues(slices.Concat(names.Account, names.Place), env, state); err != nil {
			return claude.Credentials{}, err
		}
		maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	}
	for name, value := range env.Variables {
		if value != "" && !slices.Contains(env.Disputed, name) { // such a value may be another caller's
			values[name] = value
		}
	}
	return cloud.Credentials(provider, values)
}

func storedValues(names []string, env *environ.Environment, state store.Dir) (map[string]string, error) {
	stored, err := state.Secrets()
	if err != nil {
		return nil, err
	}
	values := make(map[string]string)
	for _, name := range names {
		if values[name], err = Value(name, stored[name], env.Read()); err != nil {
			return nil, err
		}
	}
	return values, nil
}
