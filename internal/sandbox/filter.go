package sandbox

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// A filter decides where a server may connect to.
type filter struct{ allowed, denied []target }

func newFilter(rules Network) (f filter, err error) {
	if f.allowed, err = parseTargets("allowedDomains", rules.AllowedDomains); err != nil {
		return f, err
	}
	f.denied, err = parseTargets("deniedDomains", rules.DeniedDomains)
	return f, err
}

func parseTargets(key string, texts []string) ([]target, error) {
	var targets []target
	for _, text := range texts {
		t, err := parseTarget(text)
		if err != nil {
			return nil, fmt.Errorf(`sandbox: %s has %q, but %w; `+
				`write one such as "example.com", "*.example.com" or "127.0.0.1:8080"`, key, text, err)
		}
		targets = append(targets, t)
	}
	return targets, nil
}

func anyMatches(patterns []target, t target) bool {
	return slices.ContainsFunc(patterns, func(pattern target) bool { return pattern.matches(t) })
}

// A Refusal is a connection that the sandbox did not make. Its text says how to allow that.
type Refusal struct{ text string }

func (r Refusal) Error() string { return r.text }

func notAllowed(what, item string) Refusal {
	return Refusal{fmt.Sprintf(`its sandbox refused %s; to allow that, add to its entry `+
		`"sandbox": {"network": {"allowedDomains": [%q]}}`, what, item)}
}

// checkName comes before a name is looked up, as the lookup itself would carry that name out.
func (f filter) checkName(t target) error {
	const http, https = 80, 443
	switch {
	case anyMatches(f.denied, t):
		return Refusal{fmt.Sprintf("its sandbox refused %s, which is among its deniedDomains", t)}
	case anyMatches(f.allowed, t):
		return nil
	case (t.port == http || t.port == https) && t.loopback() == nil:
		return notAllowed(t.String(), t.host)
	}
	return notAllowed(t.String(), t.String())
}

// checkAddress refuses an address of this machine or its network, unless that is itself allowed.
func (f filter) checkAddress(name target, address netip.Addr) error {
	address = address.Unmap().WithZone("")
	t := target{host: address.String(), port: name.port}
	if anyMatches(f.denied, t) {
		text := fmt.Sprintf("its sandbox refused %s, whose address %s is among its deniedDomains", name, address)
		return Refusal{text}
	}
	names := func(pattern target) bool {
		return (pattern.host == t.host || slices.Contains(pattern.loopback(), address)) && pattern.hasPort(t.port)
	}
	if isPublic(address) || slices.ContainsFunc(f.allowed, names) {
		return nil
	}
	return notAllowed(fmt.Sprintf("%s, since %s is a private address", name, address), t.String())
}

// localRanges are those beside the private ones that stay in a network, or can carry an address that does.
var localRanges = strings.Fields(`0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 168.63.129.16/32
	::/96 64:ff9b:1::/48 2001::/32 2002::/16 fec0::/10`)

func isPublic(address netip.Addr) bool {
	if netip.MustParsePrefix("64:ff9b::/96").Contains(address) { // NAT64, which ends in the IPv4 address
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	isLocal := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	if !address.IsGlobalUnicast() || address.IsPrivate() || slices.ContainsFunc(localRanges, isLocal) {
		return false
	}
	own, err := net.InterfaceAddrs()
	isThis := func(a net.Addr) bool { return strings.HasPrefix(a.String(), address.String()+"/") }
	return err == nil && !slices.ContainsFunc(own, isThis)
}

// forwarded returns the allowed ports of this machine. Programs dial those themselves, whatever proxy they are given.
func (f filter) forwarded() []netip.AddrPort {
	var all []netip.AddrPort
	for _, t := range f.allowed {
		for _, address := range t.loopback() {
			place := netip.AddrPortFrom(address, t.port)
			allowed := t.port != 0 && f.checkName(t) == nil && f.checkAddress(t, address) == nil
			if allowed && !slices.Contains(all, place) {
				all = append(all, place)
			}
		}
	}
	return all
}
