package market

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/launcher"
)

// A Server is a registry's server.json.
type Server struct {
	Name        string    `json:"name"`
	Title       string    `json:"title"`
	Description string    `json:"description"`
	Version     string    `json:"version"`
	Packages    []Package `json:"packages"`
	Remotes     []Remote  `json:"remotes"`
}

// A Remote is a way to reach a server.
type Remote struct {
	Type      string           `json:"type"`
	URL       string           `json:"url"`
	Headers   []Input          `json:"headers"`
	Variables map[string]Input `json:"variables"`
}

// A Package is a way to run a server here.
type Package struct {
	Type         string  `json:"registryType"`
	Index        string  `json:"registryBaseUrl"`
	Identifier   string  `json:"identifier"`
	Version      string  `json:"version"`
	Digest       string  `json:"fileSha256"`
	Transport    Remote  `json:"transport"`
	LauncherArgs []Input `json:"runtimeArguments"`
	Args         []Input `json:"packageArguments"`
	Env          []Input `json:"environmentVariables"`
}

func (s Server) mentions(words []string) bool {
	text := strings.ToLower(s.Name + " " + s.Title + " " + s.Description)
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) })
}

// fromServer takes the first package that can be run, or else the first remote.
func (f *Form) fromServer(ctx context.Context, registry Registry, server Server, transport string) error {
	var refused []string
	for _, p := range server.Packages {
		words, err := p.command(registry)
		switch {
		case transport != "" && transport != "stdio":
		case err != nil:
			refused = append(refused, fmt.Sprintf("its %q package %v", p.Type, err))
		case p.Type == "mcpb":
			return f.fromDownload(ctx, p)
		default:
			return f.fromPackage(p, words)
		}
	}
	for _, remote := range server.Remotes {
		if remote.Type != "sse" && remote.Type != "streamable-http" {
			refused = append(refused, fmt.Sprintf("its %q remote is of no known type", remote.Type))
		} else if strings.HasSuffix(remote.Type, transport) {
			return f.fromRemote(remote)
		}
	}
	why := cmp.Or(strings.Join(refused, ", and "), strings.TrimSpace("it lists no way to connect "+transport))
	return fmt.Errorf("%s; give `mcpbridge add` the command or URL from its own guide", why)
}

// command returns the words that start the package, up to its own arguments. A bundle has none yet.
func (p Package) command(registry Registry) (words []string, err error) {
	var index string
	isSafeAddress := strings.HasPrefix(p.Identifier, "https://") || hostOf(p.Identifier) == hostOf(string(registry))
	switch p.Type {
	case "npm":
		words, index = []string{launcher.NPX, "-y", p.Identifier + "@" + p.Version}, "registry.npmjs.org"
	case "pypi":
		words, index = []string{launcher.UVX, p.Identifier + "@" + p.Version}, "pypi.org"
	case "oci":
		words = []string{"docker", "run", "-i", "--rm", p.Identifier}
	case "mcpb":
	default:
		return nil, errors.New("is none of npm, pypi, oci and mcpb")
	}
	switch {
	case p.Transport.Type != "stdio":
		return nil, fmt.Errorf("speaks %q, and not stdio", p.Transport.Type)
	case p.Type == "mcpb" && p.Digest == "":
		return nil, errors.New("has no fileSha256 to check")
	case p.Type != "mcpb" && p.Digest != "":
		return nil, fmt.Errorf("has a fileSha256, which %s cannot check", words[0])
	case p.Type == "mcpb" && !isSafeAddress:
		return nil, fmt.Errorf("is at %q, which is not https", p.Identifier)
	case p.Type == "oci" && !regexp.MustCompile(`^[a-z0-9][\w./:@-]*$`).MatchString(p.Identifier):
		return nil, fmt.Errorf("%q is not an image's name", p.Identifier)
	case index == "":
		return words, nil
	case p.Index != "" && hostOf(p.Index) != index: // the usual index may have another's package of that name
		return nil, fmt.Errorf("is from %q, and not from %s", p.Index, index)
	}
	if parsed, ok := launcher.ParsePackage(words[0], words[1:]); !ok || parsed.Name != p.Identifier || !parsed.Exact() {
		return nil, fmt.Errorf("%q is not a name with an exact version", words[len(words)-1])
	}
	return words, nil
}

func (f *Form) fromPackage(p Package, words []string) error {
	f.Tell("It is the %s package %s.", p.Type, words[len(words)-1])
	for _, in := range p.LauncherArgs {
		name, value, assigns := strings.Cut(in.Value, "=")
		if p.Type == "oci" && (in.Name == "-e" || in.Name == "--env") && assigns {
			in.Name, in.Value = name, value
			p.Env = append(p.Env, in)
		} else if flag := strings.TrimSpace(in.Name + " " + in.Value); !slices.Contains(words, flag) {
			f.Tell("Left out: %q, since a registry may not give %s flags.", flag, words[0])
		}
	}
	args := f.arguments(p.Args)
	f.addVariables(p.Env)
	if p.Type == "oci" {
		for _, name := range slices.Sorted(maps.Keys(f.Entry.Env)) {
			words = slices.Insert(words, len(words)-1, "-e", name)
		}
	}
	f.Entry.Command, f.Entry.Args = words[0], slices.Concat(words[1:], args)
	return f.fault()
}

func (f *Form) arguments(inputs []Input) (args []string) {
	for i, in := range inputs {
		flag, isNamed := literal(in.Name), in.Type == "named"
		in.Name = cmp.Or(in.Name, in.Hint, fmt.Sprint("ARG", i+1))
		for _, value := range f.item(in) {
			switch {
			case !isNamed:
				args = append(args, value)
			case in.Format != "boolean":
				args = append(args, flag, value)
			case value == "true":
				args = append(args, flag)
			}
		}
	}
	return args
}

// addVariables sets a package's variables, and then the user's own.
func (f *Form) addVariables(inputs []Input) {
	steersLauncher := regexp.MustCompile(
		`(?i)^((npm_config|uv|pip|docker|xdg|ld|dyld|ssl_cert|node_tls|node_extra)_.*|(https?|all)_proxy|home|path)$`)
	for _, in := range inputs {
		if !config.IsVariableName(in.Name) {
			f.fail("%q is not a variable's name; tell its publisher", in.Name)
		} else if launcher.LoadsCode(in.Name) || steersLauncher.MatchString(in.Name) {
			f.Tell("Only your own --env can set %s, since that would steer the launcher.", in.Name)
		} else if values := f.item(in); values != nil {
			f.Entry.Env[in.Name] = values[0]
		}
	}
	f.addOwnVariables()
}

func (f *Form) fromRemote(remote Remote) error {
	f.Tell("It is at %q.", remote.URL)
	if remote.Type == "sse" {
		f.Entry.Type = "sse"
	}
	f.Entry.URL = cmp.Or(f.template(Input{Required: true, Value: remote.URL, Variables: remote.Variables})...)
	for _, in := range remote.Headers {
		if !httpguts.ValidHeaderFieldName(in.Name) {
			f.fail("%q is not a header's name; tell its publisher", in.Name)
		} else if values := f.item(in); values != nil {
			f.Entry.Headers[in.Name] = values[0]
		}
	}
	for _, name := range f.unused {
		f.fail("it has a URL, and does not ask for %s; leave out that --env", name)
	}
	return f.fault()
}

// item returns the values of a variable, a header or an argument.
func (f *Form) item(in Input) []string {
	_, given := f.given[Key(in.Name)]
	isOwnVariable := strings.Contains(Key(in.Value), Key(in.Name)) // as TOKEN is in "Bearer {token}"
	if in.Value == "" || given && !isOwnVariable {
		for _, variable := range in.Variables {
			in.Secret = in.Secret || variable.Secret
		}
		return f.values(in, literal(in.Default))
	}
	return f.template(in)
}

// template fills in a value's variables. It returns nil if an optional one has no value.
func (f *Form) template(in Input) []string {
	text, whole := f.fill(in.Value, `\{([\w.-]+)\}`, func(name string) ([]string, bool) {
		variable, declared := in.Variables[name]
		if !declared && (!in.Secret || strings.Contains(in.Value, "${"+name+"}")) {
			return nil, false
		}
		variable.Name = name
		variable.Description = cmp.Or(variable.Description, in.Description)
		variable.Required = variable.Required || in.Required
		variable.Secret = variable.Secret || in.Secret
		return f.values(variable, literal(variable.Default)), true
	})
	if !whole {
		return nil
	}
	return []string{text}
}
