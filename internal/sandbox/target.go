package sandbox

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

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
	name, wild := strings.CutPrefix(t.host, "*.")
	names := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.VerifyDNSLength(true))
	name, err := names.ToASCII(strings.TrimSuffix(name, "."))
	if err != nil || !utf8.ValidString(text) || !isName(name) {
		return t, errors.New("it is not a host")
	}
	t.host = name
	if wild {
		t.host = "*." + name
	}
	return t, nil
}

// isName is false where the last label is a number, as in 127.1 or 0x7f000001,
// which some resolvers take for an address.
func isName(name string) bool {
	last := name[strings.LastIndex(name, ".")+1:]
	digits, isHex := strings.CutPrefix(last, "0x")
	if strings.Trim(last, "0123456789") == "" || isHex && strings.Trim(digits, "0123456789abcdef") == "" {
		return false
	}
	return strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(int(t.port))) }

func (t target) matches(other target) bool {
	suffix, wild := strings.CutPrefix(t.host, "*")
	return t.hasPort(other.port) && (t.host == other.host || wild && strings.HasSuffix(other.host, suffix))
}

func (t target) hasPort(port uint16) bool { return t.port == 0 || t.port == port }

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
	_, notAddress := netip.ParseAddr(narrow.host)
	return slices.ContainsFunc(patterns, func(text string) bool {
		wide, err := parseTarget(text)
		// A wildcard does not reach a private address, which naming that would.
		exact := notAddress != nil && narrow.host != "localhost" || wide.host == narrow.host
		return err == nil && exact && wide.matches(narrow)
	})
}
