package sandbox

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// A target is a host and a port. As a pattern its host may be "*" or begin with "*.", and port 0 is any.
type target struct {
	host string
	port uint16
}

func parseTarget(text string) (target, error) {
	t := target{host: strings.Trim(text, "[]")}
	if host, port, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return t, errors.New("its port is not a number from 1 to 65535")
		}
		t = target{host: host, port: uint16(number)}
	}
	if address, err := netip.ParseAddr(t.host); err == nil {
		t.host = address.Unmap().WithZone("").String()
		return t, nil
	}
	if t.host == "*" {
		return t, nil
	}
	name, wild := strings.CutPrefix(strings.TrimSuffix(t.host, "."), "*.")
	name, err := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.VerifyDNSLength(true)).ToASCII(name)
	if err != nil || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") != "" {
		return t, errors.New("it is not a host")
	}
	t.host = name
	if wild {
		t.host = "*." + name
	}
	return t, nil
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(int(t.port))) }

func (t target) matches(other target) bool {
	suffix, wild := strings.CutPrefix(t.host, "*")
	return (t.port == 0 || t.port == other.port) && (t.host == other.host || wild && strings.HasSuffix(other.host, suffix))
}

// loopback returns the addresses of this machine that t itself names.
func (t target) loopback() []netip.Addr {
	if t.host == "localhost" {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	if address, err := netip.ParseAddr(t.host); err == nil && address.IsLoopback() {
		return []netip.Addr{address}
	}
	return nil
}

func coveredBy(patterns []string, pattern string) bool {
	narrow, _ := parseTarget(pattern) // Check reports one that is wrong
	_, isAddress := netip.ParseAddr(narrow.host)
	return slices.ContainsFunc(patterns, func(text string) bool {
		wide, err := parseTarget(text)
		// A wildcard does not reach a private address, which naming that would.
		exact := isAddress != nil && narrow.host != "localhost" || wide.host == narrow.host
		return err == nil && exact && wide.matches(narrow)
	})
}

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
			return nil, fmt.Errorf(`sandbox: %s has %q, but %w; write one such as "example.com", "*.example.com" or "127.0.0.1:8080"`,
				key, text, err)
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
		return Refusal{fmt.Sprintf("its sandbox refused %s, whose address %s is among its deniedDomains", name, address)}
	}
	names := func(pattern target) bool {
		return (pattern.host == t.host || slices.Contains(pattern.loopback(), address)) && (pattern.port == 0 || pattern.port == t.port)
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
	return err == nil && !slices.ContainsFunc(own, func(a net.Addr) bool { return strings.HasPrefix(a.String(), address.String()+"/") })
}

// forwarded returns the allowed ports of this machine. Programs dial those themselves, whatever proxy they are given.
func (f filter) forwarded() []netip.AddrPort {
	var all []netip.AddrPort
	for _, t := range f.allowed {
		for _, address := range t.loopback() {
			place := netip.AddrPortFrom(address, t.port)
			if t.port != 0 && f.checkName(t) == nil && f.checkAddress(t, address) == nil && !slices.Contains(all, place) {
				all = append(all, place)
			}
		}
	}
	return all
}
