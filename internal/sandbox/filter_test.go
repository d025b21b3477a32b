package sandbox

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestParseTarget(t *testing.T) {
	for text, want := range map[string]target{
		"Example.COM.":          {"example.com", 0},
		"*.example.com:443":     {"*.example.com", 443},
		"*":                     {"*", 0},
		"bücher.example":        {"xn--bcher-kva.example", 0},
		"[::1]:80":              {"::1", 80},
		"::1":                   {"::1", 0},
		"[::ffff:127.0.0.1]:80": {"127.0.0.1", 80},
	} {
		testkit.Equal(t, testkit.Must(parseTarget(text)), want)
	}
	for _, text := range []string{"", "https://example.com", "example.com/a", "a*.example.com", "a.com:0", "a.com:65536",
		"a b", "a.com\r\nX", "me@a.com", "a.com..", "a.com。", "127.1", "2130706433", "0x7f000001", "１２７.0.0.1"} {
		if got, err := parseTarget(text); err == nil {
			t.Errorf("%q was taken for %v", text, got)
		}
	}
}

// A host has one spelling, or a denial could be walked around. It goes into a request's header.
func FuzzParseTarget(f *testing.F) {
	for _, seed := range []string{"Example.com.:80", "*.bücher.example", "[fe80::1%a]:1", "*:8", "a.com。", "a\xc3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := parseTarget(text)
		if err != nil {
			return
		}
		first.port = 80
		second, err := parseTarget(first.String())
		odd := strings.ContainsAny(first.host, " \r\n/@%") || strings.HasSuffix(first.host, ".")
		if err != nil || second != first || odd {
			t.Errorf("%q gave %q, and that gave %q, %v", text, first.host, second.host, err)
		}
	})
}

func TestFilterOfNames(t *testing.T) {
	f := testkit.Must(newFilter(Network{
		AllowedDomains: []string{"*.example.com", "one.example:443"},
		DeniedDomains:  []string{"bad.example.com"},
	}))
	for host, want := range map[string]string{
		"a.example.com:1":     "",
		"a.b.example.com:443": "",
		"one.example:443":     "",
		"one.example:444":     `["one.example:444"]`,
		"example.com:443":     `["example.com"]`,
		"badexample.com:443":  `["badexample.com"]`,
		"BAD.example.com.:80": "deniedDomains",
	} {
		err := f.checkName(testkit.Must(parseTarget(host)))
		if want == "" {
			testkit.Equal(t, err, nil)
		} else {
			testkit.Fails(t, err, want)
		}
	}
}

// Nothing is dialled here.
func TestFilterOfAddresses(t *testing.T) {
	name := target{"a.example", 443}
	anyName := testkit.Must(newFilter(Network{AllowedDomains: []string{"*"}}))
	for text := range strings.FieldsSeq(`127.0.0.1 127.9.9.9 ::1 0.0.0.0 :: 10.0.0.1 172.16.0.1 192.168.0.1 169.254.1.1
		100.64.0.1 224.0.0.1 255.255.255.255 fe80::1%a fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1`) {
		address := netip.MustParseAddr(text)
		testkit.Fails(t, anyName.checkAddress(name, address), "is a private address")
		named := testkit.Must(newFilter(Network{AllowedDomains: []string{"[" + text + "]:443"}}))
		testkit.Equal(t, named.checkAddress(name, address), nil)
		testkit.Fails(t, named.checkAddress(target{"a.example", 444}, address), "is a private address")
	}
	for text := range strings.FieldsSeq("203.0.113.77 2001:db8::77 64:ff9b::203.0.113.77") {
		testkit.Equal(t, anyName.checkAddress(name, netip.MustParseAddr(text)), nil)
	}
}
