package launcher

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The launchers whose command lines are understood.
const (
	NPX = "npx"
	UVX = "uvx"
)

// A Package is what a command line has npx or uvx fetch from a registry and run.
type Package struct {
	Launcher string
	// Name is the package's in the registry, and Version any version, range or tag that follows it.
	Name, Version string
	// Spec is the two as written. It ends the argument at the index At.
	Spec string
	At   int
	// Flags are the launcher's own, without one that names the package.
	Flags []string
	// Program is the one to run, or "" if npx chooses among the package's. Args are its own.
	Program string
	Args    []string

	extras string // as in name[cli]
}

// A syntax lists the flags that do not change how a launcher runs what it has installed.
type syntax struct {
	switches, withValue, naming []string
	// spec has groups for the name, the extras and the version.
	spec *regexp.Regexp
}

var syntaxes = sync.OnceValue(func() map[string]syntax {
	return map[string]syntax{
		NPX: {
			switches:  strings.Fields("-y --yes -q --quiet -s --silent --prefer-offline --offline --ignore-scripts"),
			withValue: strings.Fields("--registry --loglevel --cache"),
			naming:    strings.Fields("-p --package"),
			spec:      regexp.MustCompile(`^((?:@[\w.-]+/)?\w[\w.-]*)()(?:@([\w.^~*<>=| +-]+))?$`),
		},
		UVX: {
			switches: strings.Fields("-q --quiet --offline --native-tls --system-certs --isolated --no-progress"),
			withValue: strings.Fields(`-p --python -w --with --index --default-index -i --index-url --extra-index-url
				--prerelease --exclude-newer`),
			naming: strings.Fields("--from"),
			spec:   regexp.MustCompile(`^(\w[\w.-]*)(\[[\w,.-]+\])?(?:(?:@|==)([\w.*+!]+)|([<>~!][\w.*+!<>~=,]+))?$`),
		},
	}
})

// ParsePackage reports false for any other command, and for one that it does not wholly understand.
func ParsePackage(command string, args []string) (p Package, ok bool) {
	p.Launcher = filepath.Base(command)
	syntax, known := syntaxes()[p.Launcher]
	if !known {
		return Package{}, false
	}
	at, ok := p.readFlags(syntax, args)
	if !ok || at == len(args) {
		return Package{}, false
	}
	p.Args = args[at+1:]
	if p.Spec == "" {
		p.Spec, p.At = args[at], at
	} else {
		p.Program = args[at]
	}
	parts := syntax.spec.FindStringSubmatch(p.Spec)
	if parts == nil || isFile(parts[1]) || strings.ContainsAny(p.Program, "/@ ") || kind(parts[1]) == "python" {
		return Package{}, false
	}
	p.Name, p.extras, p.Version = parts[1], parts[2], strings.Join(parts[3:], "")
	if p.Launcher == UVX {
		p.Program = cmp.Or(p.Program, p.Name)
	}
	return p, true
}

// readFlags returns the index of the first argument that is none.
func (p *Package) readFlags(syntax syntax, args []string) (at int, ok bool) {
	for ; at < len(args) && strings.HasPrefix(args[at], "-"); at++ {
		if args[at] == "--" {
			return at + 1, true
		}
		if slices.Contains(syntax.switches, args[at]) {
			p.Flags = append(p.Flags, args[at])
			continue
		}
		flag, value, joined := strings.Cut(args[at], "=")
		if !joined && at+1 < len(args) {
			at++
			value = args[at]
		}
		switch {
		case value == "" || isPath(value) && flag != "--cache" && flag != "--python":
			return 0, false
		case slices.Contains(syntax.naming, flag) && p.Spec == "":
			p.Spec, p.At = value, at
		case slices.Contains(syntax.withValue, flag):
			p.Flags = append(p.Flags, flag, value)
		default:
			return 0, false
		}
	}
	return at, true
}

func isFile(name string) bool {
	return slices.Contains(strings.Fields(".tgz .gz .tar .whl .zip .py"), filepath.Ext(name))
}

var exactVersions = sync.OnceValue(func() map[string]*regexp.Regexp {
	return map[string]*regexp.Regexp{
		NPX: regexp.MustCompile(`^\d+\.\d+\.\d+([-+][\w.+-]+)?$`),
		UVX: regexp.MustCompile(`^\d[\w.+!]*$`),
	}
})

// Exact reports whether its version is one that cannot come to mean another.
func (p Package) Exact() bool { return exactVersions()[p.Launcher].MatchString(p.Version) }

// WithVersion returns the arguments that p was read from, with another version or with "latest".
func (p Package) WithVersion(args []string, version string) []string {
	args = slices.Clone(args)
	args[p.At] = strings.TrimSuffix(args[p.At], p.Spec) + p.Name + p.extras + "@" + version
	return args
}
