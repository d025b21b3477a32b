package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// An expansion turns one entry into a server that can be started.
type expansion struct {
	base   string // where relative paths start
	folder string // the base of the file itself, even where base is the caller's directory
	home   string
	values values

	secrets, credentials []string // as in [mcpclient.Config]

	usesBase bool
	err      error
}

func (p place) expansion(from values) *expansion {
	return &expansion{base: p.base, folder: p.folder, home: cmp.Or(from.inherited()["HOME"], Home()), values: from}
}

// texts returns e with its references and tildes expanded.
func (x *expansion) texts(written Entry) Entry {
	e := written.clone()
	e.EachText(func(text *string, arg int) {
		*text = replaceReferences(*text, func(ref reference) string {
			if arg < 0 {
				return x.value(ref)
			}
			return x.argumentValue(ref, written, arg)
		})
	})
	x.expandTildes(&e)
	return e
}

// argumentValue leaves a reference to the program where that is known to expand it: in code, and for mcp-remote.
func (x *expansion) argumentValue(ref reference, e Entry, arg int) string {
	inCode := arg > 0 && launcher.IsCodeFlag(e.Args[arg-1])
	if inCode && ref.kind == "" && ref.name != "/" && !IsVariableName(ref.name) {
		return ref.whole
	}
	own, given := e.Env[ref.name]
	if !given || ref.kind != "" || ref.hasDefault {
		return x.value(ref)
	}
	if strings.Contains(e.Command+" "+strings.Join(e.Args, " "), "mcp-remote") {
		return ref.whole
	}
	if _, set, err := x.values.lookup(ref.name, true); set || err != nil {
		return x.value(ref)
	}
	if inCode {
		return ref.whole
	}
	return x.expand(own)
}

func (x *expansion) expand(text string) string { return replaceReferences(text, x.value) }

// builtIn gives the variables that do not come from the environment.
func (x *expansion) builtIn(name string) (value string, known bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot":
		return x.path("."), true
	case "workspaceFolderBasename":
		return filepath.Base(x.path(".")), true
	case "userHome":
		return x.home, true
	case "pathSeparator", "/":
		return "/", true
	case "dollar":
		return "$", true
	}
	return "", false
}

func (x *expansion) value(ref reference) string {
	if ref.kind == "" {
		if value, known := x.builtIn(ref.name); known {
			return value
		}
	}
	if ref.kind == "file" {
		text := strings.TrimSpace(string(x.read(x.expand(ref.name))))
		x.secrets = append(x.secrets, text)
		return text
	}
	if !IsVariableName(ref.name) {
		x.fail(errors.New("it has a ${…} that is not expanded, as it is none of ${NAME}, ${NAME:-default}, " +
			"${env:NAME}, ${file:path} and ${input:id}; correct that, or write $${ for the text itself"))
		return ""
	}
	value, set, err := x.lookup(ref.name, ref.fallback != "")
	switch {
	case err != nil:
		x.fail(err)
	case value == "" && ref.hasDefault:
		return x.expand(ref.fallback)
	case !set:
		x.fail(fmt.Errorf("the variable %s is not set; export it, store it with `mcpbridge secret set %[1]s`, "+
			"or write ${%[1]s:-default}", ref.name))
	}
	return value
}

// lookup gives a variable, and notes its value as one to mask.
func (x *expansion) lookup(name string, hasDefault bool) (value string, set bool, err error) {
	value, set, err = x.values.lookup(name, hasDefault)
	x.secrets = append(x.secrets, value)
	if value != "" && (safetext.CredentialName(name) || x.values.isStored(name)) {
		x.credentials = append(x.credentials, value)
	}
	return value, set, err
}

// emptyReference returns a reference in text that has no value, or "".
func (x *expansion) emptyReference(text string) (empty string) {
	replaceReferences(text, func(ref reference) string {
		if strings.TrimSpace(x.value(ref)) == "" {
			empty = cmp.Or(empty, ref.whole)
		}
		return ""
	})
	return empty
}

// fail keeps the same fault of several, whichever order they are found in.
func (x *expansion) fail(err error) {
	if x.err == nil || err.Error() < x.err.Error() {
		x.err = err
	}
}

func (x *expansion) path(path string) string {
	path = x.withHome(path)
	if filepath.IsAbs(path) {
		return path
	}
	x.usesBase = true
	return filepath.Join(x.base, path)
}

func (x *expansion) read(name string) []byte {
	data, err := x.values.file(x.path(name))
	if err != nil {
		x.fail(fmt.Errorf("cannot read %s: %w", name, err))
	}
	return data
}

// environment returns the entry's variables over those of its env file.
func (x *expansion) environment(e Entry) map[string]string {
	if e.EnvFile == "" {
		return e.Env
	}
	env, err := parseEnvFile(string(x.read(e.EnvFile)))
	if err != nil {
		x.fail(fmt.Errorf("%s: %w; correct it", e.EnvFile, err))
		return nil
	}
	maps.Copy(env, e.Env)
	return env
}
