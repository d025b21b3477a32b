package install

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
)

// registryVariables say where packages come from. A launcher gets its caller's, and a server does not.
var registryVariables = strings.Fields(`NPM_CONFIG_REGISTRY npm_config_registry
	UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_NATIVE_TLS`)

// RegistryIn returns those of a caller's variables that say where packages come from.
func RegistryIn(variables map[string]string) map[string]string {
	found := make(map[string]string)
	for _, name := range registryVariables {
		if variables[name] != "" {
			found[name] = variables[name]
		}
	}
	return found
}

var publicHosts = map[string][]string{
	launcher.NPX: {"registry.npmjs.org"},
	launcher.UVX: {"pypi.org", "files.pythonhosted.org"},
}

// RegistryHosts returns those that a confined launcher may reach: the public ones and the user's own, but none that an entry names.
func (in *Installer) RegistryHosts(userHome string) []string {
	hosts := slices.Clone(publicHosts[in.Package.Launcher])
	var addresses []string
	for _, value := range in.Registry {
		addresses = append(addresses, strings.Fields(value)...)
	}
	settings, _ := os.ReadFile(filepath.Join(userHome, ".npmrc"))
	for line := range strings.Lines(string(settings)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "registry" {
			addresses = append(addresses, strings.Trim(value, " \t\r\n\"'"))
		}
	}
	for _, address := range addresses {
		if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
			hosts = append(hosts, parsed.Host)
		}
	}
	return hosts
}
