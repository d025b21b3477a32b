package policy

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/net/idna"
)

// An address is a URL in one spelling. Its port is "" if that is the scheme's own.
type address struct{ scheme, host, port, path string }

const longestScheme = 32

func isScheme(word string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	word = strings.ToLower(word)
	return word != "" && strings.Contains(letters, word[:1]) && strings.Trim(word, letters+"0123456789+.-") == ""
}

func mayHaveScheme(start string) bool {
	scheme, _, _ := strings.Cut(asBrowsersDo.Replace(start), ":")
	return scheme == "" || isScheme(scheme)
}

var usualPorts = map[string]string{"http": "80", "https": "443", "ws": "80", "wss": "443", "ftp": "21"}

// splitURL takes apart what follows a URL's scheme and slashes.
func splitURL(rest string) (authority, urlPath string) {
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	authority, urlPath, _ = strings.Cut(rest, "/")
	return authority, urlPath
}

// plainHost returns "" for a host that clients read in different ways, such as 0x7f.1.
func plainHost(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().String()
	}
	if !isASCII(host) {
		var err error
		if host, err = idna.Lookup.ToASCII(host); err != nil {
			return ""
		}
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	last := host[strings.LastIndex(host, ".")+1:]
	if strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") {
		return ""
	}
	return host
}

func readAddress(scheme, rest string) (a address, ok bool) {
	authority, urlPath := splitURL(rest)
	u, err := url.Parse("x://" + authority)
	if err != nil {
		return a, false
	}
	a = address{scheme: scheme, host: plainHost(u.Hostname()), port: u.Port(), path: urlPath}
	if a.port != "" {
		a.port = cmp.Or(strings.TrimLeft(a.port, "0"), "0")
	}
	if a.port == usualPorts[scheme] {
		a.port = ""
	}
	if decoded, err := url.PathUnescape(urlPath); err == nil {
		a.path = decoded
	} else {
		a.path = strings.NewReplacer("%2e", ".", "%2E", ".").Replace(urlPath)
	}
	return a, a.host != ""
}

// urlReadings are as [pathReadings].
type urlReadings struct {
	addresses         []address
	doubtful, elusive bool
}

// asBrowsersDo makes of a URL's text what a browser would.
var asBrowsersDo = strings.NewReplacer("\t", "", "\n", "", "\r", "", `\`, "/")

func (v *value) url() *urlReadings {
	if v.asURL != nil {
		return v.asURL
	}
	r := &urlReadings{doubtful: true}
	v.asURL = r
	if v.cannotBegin(longestScheme, mayHaveScheme) {
		return r
	}
	text := v.text()
	trimmed := strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
	scheme, rest, _ := strings.Cut(trimmed, ":")
	scheme = strings.ToLower(asBrowsersDo.Replace(scheme))
	if !isScheme(scheme) || rest == "" {
		return r
	}
	isWeb := usualPorts[scheme] != ""
	written, hasSlashes := strings.CutPrefix(rest, "//")
	a, ok := readAddress(scheme, written)
	if ok && hasSlashes {
		r.addresses = append(r.addresses, a)
		r.doubtful = trimmed != text || !strings.HasPrefix(strings.ToLower(text), scheme)
	}
	if lenient := strings.TrimLeft(asBrowsersDo.Replace(rest), "/"); isWeb && (lenient != written || r.doubtful) {
		a, ok := readAddress(scheme, lenient)
		r.addresses = append(r.addresses, a)
		authority, _ := splitURL(lenient)
		r.elusive = !ok && !strings.Contains(authority, " ")
	}
	return r
}

// A urlPattern is matched against the parts of a URL, so that none can pass for another.
type urlPattern struct {
	text         string
	scheme, host textPattern
	port         string // "*" is any
	path, folded pathGlob
}

// parseURL takes a pattern without a path for the whole site.
func parseURL(text string) (pattern, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	scheme = strings.ToLower(scheme)
	authority, glob := splitURL(rest)
	if glob == "" || strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	if decoded, err := url.PathUnescape(glob); err == nil {
		glob = decoded
	}
	authority, anyPort := strings.CutSuffix(authority, ":*")
	domain, below := strings.CutPrefix(authority, "*.")
	anyHost := domain == "*" || strings.HasPrefix(domain, "*:")
	if anyHost {
		domain = "x" + domain[1:]
	}
	a, ok := readAddress(scheme, domain)
	if !ok || strings.ContainsAny(domain, "*@") || strings.ContainsAny(rest, "?#") || !doublestar.ValidatePattern(glob) {
		return nil, fmt.Errorf("%q is no valid pattern of URLs; write it as https://*.example.com:8443/docs/**, with "+
			"no query, and with * in the host only as its first label", text)
	}
	p := &urlPattern{text: text, scheme: parseText(scheme), host: parseText(a.host), port: a.port}
	p.path, p.folded = newGlob(glob), newGlob(fold(glob))
	switch {
	case anyHost:
		p.host = parseText("*")
	case below:
		p.host = parseText("*." + a.host)
	}
	if anyPort {
		p.port = "*"
	}
	return p, nil
}

func (p *urlPattern) isSite(a address) bool {
	isPort := p.port == "*" || p.port == a.port || a.port == "" && p.port == usualPorts[a.scheme]
	return p.host.fits(a.host, anyRun) && p.scheme.fits(a.scheme, anyRun) && isPort
}

func cleanPath(urlPath string) string { return path.Clean("/" + urlPath)[1:] }

func (p *urlPattern) surely(v *value) bool {
	r := v.url()
	misses := func(a address) bool { return !p.isSite(a) || climbs(a.path) || !p.path.match(cleanPath(a.path)) }
	return !r.doubtful && !r.elusive && !slices.ContainsFunc(r.addresses, misses) && !smuggles(v.text(), p.text)
}

func (p *urlPattern) maybe(v *value) bool {
	r := v.url()
	fits := func(a address) bool {
		return p.isSite(a) && (climbs(a.path) || p.folded.match(fold(cleanPath(a.path))))
	}
	return r.elusive || v.named && r.doubtful || slices.ContainsFunc(r.addresses, fits)
}
