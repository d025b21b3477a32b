package proc

import (
	"maps"
	"os"
	"slices"
	"strings"
)

// The variables that a child inherits. All others may hold secrets.
var (
	// basics are what programs need in order to run.
	basics = strings.Fields(`PATH HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LANGUAGE
		DISPLAY WAYLAND_DISPLAY XAUTHORITY`)

	// runtimeHomes go with PATH: a shell's profile sets them, and cron does not.
	runtimeHomes = strings.Fields(`JAVA_HOME DOTNET_ROOT VOLTA_HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR
		PYENV_ROOT RBENV_ROOT NVM_DIR RUSTUP_HOME CARGO_HOME UV_PYTHON_INSTALL_DIR`)

	// settings change what a server reaches, or which engine runs it.
	settings = strings.Fields(`HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
		SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
		DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS DOCKER_TLS_VERIFY DOCKER_API_VERSION
		CONTAINER_HOST CONTAINER_CONNECTION CONTAINERS_CONF CONTAINERD_ADDRESS CONTAINERD_NAMESPACE`)
)

// Inherited returns the variables of this process that a child may inherit. It is never nil.
func Inherited() map[string]string {
	vars := make(map[string]string)
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if inheritable(name) {
			vars[name] = value
		}
	}
	return vars
}

// Settings returns the launcher, proxy and certificate settings among inherited
// variables: those for which two callers cannot share a server. Nil stands for
// this process's. A proxy's URL may hold a password, so do not show the values.
func Settings(inherited map[string]string) map[string]string {
	if inherited == nil {
		inherited = Inherited()
	}
	found := make(map[string]string)
	for _, name := range settings {
		if inherited[name] != "" {
			found[name] = inherited[name]
		}
	}
	return found
}

func environment(spec Spec) map[string]string {
	vars := maps.Clone(spec.Inherited)
	if vars == nil {
		vars = Inherited()
	}
	maps.DeleteFunc(vars, func(name, _ string) bool { return !inheritable(name) })
	maps.Copy(vars, spec.Env)
	return vars
}

func inheritable(name string) bool {
	return basic(name) || slices.Contains(runtimeHomes, name) || slices.Contains(settings, name)
}

func basic(name string) bool {
	return slices.Contains(basics, name) || strings.HasPrefix(name, "LC_") || strings.HasPrefix(name, "XDG_")
}
