package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// folders are a server's own. Its home lasts, with the packages that it has fetched. Its temp ends with the process.
type folders struct {
	root, home, temp string
}

// Root returns the folder that holds those of all confined servers.
func Root() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "mcpbridge", "sandboxes"), err
}

const tempPrefix = "tmp-"

// makeFolders makes those of the server with that key. What is in them is the server's, so no link in there is followed.
func makeFolders(key string) (folders, error) {
	all, err := Root()
	if err != nil {
		return folders{}, err
	}
	f := folders{root: resolve(filepath.Join(all, key)).path}
	if err := os.MkdirAll(f.root, 0o700); err != nil {
		return f, err
	}
	root, err := os.OpenRoot(f.root)
	if err != nil {
		return f, err
	}
	defer root.Close()
	removeStaleTemps(root)
	temp := fmt.Sprintf("%s%d-%s", tempPrefix, os.Getpid(), rand.Text()[:6])
	f.home = filepath.Join(f.root, "home")
	f.temp = filepath.Join(f.root, temp)
	return f, errors.Join(root.MkdirAll("home", 0o700), root.Mkdir(temp, 0o700))
}

// removeStaleTemps removes those of a daemon that was killed.
func removeStaleTemps(root *os.Root) {
	names, _ := fs.Glob(root.FS(), tempPrefix+"*")
	for _, name := range names {
		var pid int
		if _, err := fmt.Sscanf(name, tempPrefix+"%d-", &pid); err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			_ = root.RemoveAll(name) // or the next start does
		}
	}
}

// linkIntoHome makes the paths that are in the user's home appear in the server's, where it will look for them.
func (f folders) linkIntoHome(userHome string, paths []string) {
	root, err := os.OpenRoot(f.root)
	if err != nil {
		return
	}
	defer root.Close()
	for _, path := range paths {
		inHome, found := strings.CutPrefix(path, userHome+"/")
		if found && exists(path) {
			link := filepath.Join("home", inHome)
			_ = root.MkdirAll(filepath.Dir(link), 0o700)
			_ = root.Symlink(path, link) // it may be there from an earlier start
		}
	}
}

// environment returns the variables of a confined server. own are those that its entry sets, which stay.
func (f folders) environment(vars, own map[string]string) map[string]string {
	confined := maps.Clone(vars)
	maps.DeleteFunc(confined, func(name, _ string) bool { return strings.HasPrefix(name, "XDG_") })
	confined["HOME"] = f.home
	confined["TMPDIR"] = f.temp
	confined["npm_config_update_notifier"] = "false"
	if registry := npmRegistry(vars["HOME"]); registry != "" && own["NPM_CONFIG_REGISTRY"] == "" {
		confined["npm_config_registry"] = registry
	}
	maps.Copy(confined, own)
	// The user's proxy is for the bridge's own to use, and its URL may hold a password.
	maps.DeleteFunc(confined, func(name, _ string) bool {
		return slices.Contains([]string{"http_proxy", "https_proxy", "all_proxy", "no_proxy"}, strings.ToLower(name))
	})
	return confined
}

// npmRegistry returns the registry in the user's .npmrc, which a confined server may not read for the tokens in it.
func npmRegistry(home string) string {
	text, _ := os.ReadFile(filepath.Join(home, ".npmrc"))
	for line := range strings.Lines(string(text)) {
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
	for name := range strings.FieldsSeq("SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE") {
		if filepath.IsAbs(vars[name]) {
			paths = append(paths, vars[name])
		}
	}
	return paths
}
