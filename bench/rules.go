package main

import (
	"encoding/json"
	"fmt"
	"strings"
)

// rules times a call with no rules, with 200 of which a tenth are about its tool, and with 200 that all are.
func (l *lab) rules() {
	conditions := []string{"path:/srv/data%d/**", "url:https://*.site%d.test/**", "text:drop %d*", "*:**/*.key%d", "path~/tmp/%d-[a-z]+"}
	var sockets []string
	for _, every := range []int{0, 10, 1} {
		var deny []string
		for i := range 200 {
			name := fmt.Sprint("other__tool", i)
			if every > 0 && i/len(conditions)%every == 0 {
				name = "s__echo"
			}
			deny = append(deny, fmt.Sprintf("%s("+conditions[i%len(conditions)]+")", name, i))
		}
		s := l.trivial(1)
		if every > 0 {
			l.write(s.name+".json", object{"mcpServers": object{"s": entry("server")}, "permissions": object{"deny": deny}})
		}
		sockets = append(sockets, s.status("socket"))
	}
	const small = `,"path":"/usr/share/doc/a.txt","url":"https://example.com/a"`
	large := must(json.Marshal(strings.Repeat("if (a < b) { return \"x/y\"; } // so it goes\n", 1<<20/44)))
	for _, work := range []struct {
		name string
		load
	}{
		{"A small call", load{calls: 2000, callers: 1, arguments: small + `,"text":"hello"`}},
		{"A 1 MB argument", load{calls: 20, callers: 1, arguments: small + `,"text":` + string(large)}},
	} {
		t := medians(work.connected(l, oursLine, sockets[0]), work.connected(l, oursLine, sockets[1]),
			work.connected(l, oursLine, sockets[2]))
		report(work.name+": no rules; 200, of which 20 are on its tool; 200 on its tool", "%s; %s (%+.0f%%); %s (%+.0f%%)",
			short(t[0]), short(t[1]), 100*float64(t[1]-t[0])/float64(t[0]), short(t[2]), 100*float64(t[2]-t[0])/float64(t[0]))
	}
}
