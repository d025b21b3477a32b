package sandbox

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// environment returns the variables of a confined server. own are those that its entry sets, which stay.
func (f folders) environment(userHome string, vars, own map[string]string) []string {
	confined := maps.Clone(vars)
	maps.DeleteFunc(confined, func(name, _ string) bool { return strings.HasPrefix(name, "XDG_") })
	confined["HOME"] = f.home
	confined["TMPDIR"] = f.temp
	confined["npm_config_update_notifier"] = "false"
	if registry := npmRegistry(userHome); registry != "" && own["NPM_CONFIG_REGISTRY"] == "" {
		confined["npm_config_registry"] = registry
	}
	maps.Copy(confined, own)
	var env []string
	// The user's proxy is for the bridge's own to use, and its URL may hold a password.
	proxies := []string{"http_proxy", "https_proxy", "all_proxy", "no_proxy"}
	for name, value := range confined {
		if !slices.Contains(proxies, strings.ToLower(name)) {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// npmRegistry returns the registry in the user's .npmrc, which a confined server may not read for the tokens in it.
func npmRegistry(home string) string {
	for line := range strings.Lines(startOf(filepath.Join(home, ".npmrc"))) {
		key, value, _ := strings.Cut(line, "=")
		registry, err := url.Parse(strings.Trim(value, " \t\r\n\"'"))
		if strings.TrimSpace(key) == "registry" && err == nil {
			registry.User = nil
			return registry.String()
		}
	}
	return ""
}

// certificatePaths returns the files of authorities that variables name.
func certificatePaths(vars map[string]string) []string {
	var paths []string
	const names = "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE"
	for name := range strings.FieldsSeq(names) {
		if filepath.IsAbs(vars[name]) {
			paths = append(paths, vars[name])
		}
	}
	return paths
}

func variablesOf(env []string) map[string]string {
	vars := make(map[string]string)
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		vars[name] = value
	}
	return vars
}
