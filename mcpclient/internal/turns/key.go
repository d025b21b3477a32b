package turns

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
)

// Keys returns those of a copy, which takes turns with every other that has one of them. Each stands for its
// arguments: the first with its program or package, of any version, and the second with the name that it gives itself,
// which no script around it can hide. program is the path of the file that is run in dir.
// Keys looks at the files that the arguments name.
func Keys(program string, args []string, dir, calledItself string) []string {
	program, args = launcher.Inner(program, args)
	code, args := identify(program, args, dir)
	var resolved []string
	for _, arg := range args {
		resolved = append(resolved, resolveArgument(arg, dir))
	}
	keys := []string{key([]string{code}, resolved)}
	if calledItself != "" {
		keys = append(keys, key([]string{"", calledItself}, resolved))
	}
	return keys
}

func key(what, args []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", what, args))
	return hex.EncodeToString(sum[:16])
}

// launchers are the commands that fetch and run a package, with its registry.
var launchers = map[string]string{
	"npx": "npm", "bunx": "npm", "pnpx": "npm", "npm exec": "npm", "pnpm dlx": "npm", "yarn dlx": "npm", "bun x": "npm",
	"uvx": "pypi", "uv tool run": "pypi", "pipx run": "pypi",
}

var installedPackage = regexp.MustCompile(`^.*/node_modules/((?:@[^/]+/)?[^/]+)/`)

// identify returns a name for the code that runs, and the arguments that are its own.
func identify(program string, args []string, dir string) (name string, own []string) {
	command := filepath.Base(program)
	for fetcher, registry := range launchers {
		words := strings.Fields(fetcher)
		subcommand := words[1:]
		if command == words[0] && slices.Equal(args[:min(len(args), len(subcommand))], subcommand) {
			spec, own := launched(registry, args[len(subcommand):])
			return packageName(registry, spec, dir), own
		}
	}
	script := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if command == "node" && script >= 0 {
		program, args = args[script], args[script+1:]
	}
	program = resolvePath(program, dir)
	if match := installedPackage.FindStringSubmatch(program); match != nil {
		return "npm " + match[1], args
	}
	return program, args
}

// The options of each registry's launchers that take a value: those that name the package, and the others.
var (
	packageOptions = map[string][]string{"npm": {"-p", "--package"}, "pypi": {"--from", "--spec"}}
	otherOptions   = map[string][]string{
		"npm": strings.Fields("--registry --prefix --cache --userconfig --loglevel --node-options -w --workspace"),
		"pypi": strings.Fields(`-p --python -w --with --with-editable --with-requirements -c --constraints --overrides
			-i --index --index-url --default-index --extra-index-url -f --find-links --directory --project --env-file
			--cache-dir --config-file --prerelease --exclude-newer --refresh-package --pip-args`),
	}
)

// launched returns the package that a launcher's arguments ask for, and the arguments after its command.
func launched(registry string, args []string) (spec string, own []string) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option, value, joined := strings.Cut(args[0], "=")
		args = args[1:]
		namesPackage := slices.Contains(packageOptions[registry], option)
		if !joined && len(args) > 0 && (namesPackage || slices.Contains(otherOptions[registry], option)) {
			value, args = args[0], args[1:]
		}
		if namesPackage {
			spec = value
		}
	}
	if len(args) == 0 {
		return spec, nil
	}
	if spec == "" {
		spec = args[0]
	}
	if own = args[1:]; len(own) > 0 && own[0] == "--" {
		own = own[1:]
	}
	return spec, own
}

// versioned matches a package's name, before its version or extras. It does not match a URL.
var versioned = regexp.MustCompile(`^(@?[\w./-]+)(?:$|[@=<>~!\[ ])`)

func packageName(registry, spec, dir string) string {
	if looksLikePath(spec) {
		return resolvePath(spec, dir)
	}
	if match := versioned.FindStringSubmatch(spec); match != nil {
		spec = match[1]
	}
	if registry == "pypi" {
		spec = strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(spec))
	}
	return registry + " " + spec
}

func looksLikePath(word string) bool { return filepath.IsAbs(word) || strings.HasPrefix(word, ".") }

// resolveArgument takes a bare word for a path only if there is such a file.
func resolveArgument(arg, dir string) string {
	if option, value, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(arg, "-") {
		return option + "=" + resolveArgument(value, dir)
	}
	if looksLikePath(arg) {
		return resolvePath(arg, dir)
	}
	if _, err := os.Lstat(filepath.Join(dir, arg)); err == nil && arg != "" {
		return resolvePath(arg, dir)
	}
	return arg
}

// resolvePath returns one spelling for all of a file's, whether or not it exists yet.
func resolvePath(path, dir string) string {
	if !filepath.IsAbs(path) {
		dir, _ = filepath.Abs(dir)
		path = filepath.Join(followLinks(dir), path)
	}
	path = followLinks(filepath.Clean(path))
	if runtime.GOOS == "darwin" { // whose disks usually ignore case and Unicode form
		return norm.NFC.String(strings.ToLower(path))
	}
	return path
}

func followLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(followLinks(parent), filepath.Base(path))
}
