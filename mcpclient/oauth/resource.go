package oauth

import (
	"net/url"
	"strings"
)

const resourceWellKnown = "/.well-known/oauth-protected-resource"

// origin returns a URL's scheme and host in canonical form.
func origin(address *url.URL) string {
	defaultPort := ":443"
	if address.Scheme == "http" {
		defaultPort = ":80"
	}
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), defaultPort)
}

// resourceMetadataURLs returns where a server may describe itself, the most specific place first.
func resourceMetadataURLs(server *url.URL) []string {
	root := origin(server) + resourceWellKnown
	path := server.EscapedPath()
	if path == "/" {
		path = ""
	}
	var withQuery string
	if server.RawQuery != "" {
		withQuery = root + path + "?" + server.RawQuery
	}
	return union([]string{withQuery, root + path, root + strings.TrimSuffix(path, "/"), root})
}

// covers reports whether resource names server, or a part of its site that holds it.
func covers(resource string, server *url.URL) bool {
	named, err := url.Parse(resource)
	if err != nil || named.Fragment != "" || origin(named) != origin(server) {
		return false
	}
	if named.RawQuery != "" && named.Query().Encode() != server.Query().Encode() {
		return false
	}
	folder := strings.TrimSuffix(named.EscapedPath(), "/") + "/"
	return strings.HasPrefix(server.EscapedPath()+"/", folder)
}
