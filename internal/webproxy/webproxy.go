// Package webproxy chooses the HTTP proxy and the trusted certificates by a caller's
// variables, since one daemon sends requests for shells whose settings differ.
package webproxy

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
)

// For is [http.ProxyFromEnvironment] on variables. Nil stands for this process's own.
func For(variables map[string]string) func(*http.Request) (*url.URL, error) {
	if variables == nil {
		return http.ProxyFromEnvironment
	}
	proxies := httpproxy.Config{
		HTTPProxy:  cmp.Or(variables["HTTP_PROXY"], variables["http_proxy"]),
		HTTPSProxy: cmp.Or(variables["HTTPS_PROXY"], variables["https_proxy"]),
		NoProxy:    cmp.Or(variables["NO_PROXY"], variables["no_proxy"]),
	}
	choose := proxies.ProxyFunc()
	return func(request *http.Request) (*url.URL, error) { return choose(request.URL) }
}

type key struct{}

// settings are a caller's, as a context carries them.
type settings struct {
	proxy       func(*http.Request) (*url.URL, error)
	authorities authorities
}

// With returns a context whose requests [FromContext] routes, and a [Transport] secures, by variables.
func With(ctx context.Context, variables map[string]string) context.Context {
	return context.WithValue(ctx, key{}, settings{proxy: For(variables), authorities: authoritiesOf(variables)})
}

// FromContext is a transport's Proxy that follows [With], or else this process's variables.
func FromContext(request *http.Request) (*url.URL, error) {
	if given, ok := request.Context().Value(key{}).(settings); ok {
		return given.proxy(request)
	}
	return http.ProxyFromEnvironment(request)
}
