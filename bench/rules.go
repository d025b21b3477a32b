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
	const small = `"path":"/usr/share/doc/a.txt","url":"https://example.com/a"`
	large := must(json.Marshal(strings.Repeat("if (a < b) { return \"x/y\"; } // so it goes\n", 1<<20/44)))
	for _, work := range []struct {
		name, text string
		calls      int
	}{{"A small call", `"hello"`, 2000}, {"A 1 MB argument", string(large), 20}} {
		request := fmt.Appendf(nil, string(oursLine)+"\n", 1, `{`+small+`,"text":`+work.text+`}`)
		var contenders []timing
		for _, socket := range sockets {
			contenders = append(contenders, l.repeated(request, work.calls, socket))
		}
		t := medians(contenders...)
		report(work.name+": no rules; 200, of which 20 are on its tool; 200 on its tool", "%s; %s (%+.0f%%); %s (%+.0f%%)",
			short(t[0]), short(t[1]), 100*float64(t[1]-t[0])/float64(t[0]), short(t[2]), 100*float64(t[2]-t[0])/float64(t[0]))
	}
}

// repeated returns the time for each of so many requests, one after the other.
func (l *lab) repeated(request []byte, calls int, socket string) timing {
	conn := dial(socket)
	l.later(func() { _ = conn.Close() })
	work := load{calls: calls, callers: 1}
	to := newLink(conn, conn, work)
	return work.together(func(_, calls int) {
		for range calls {
			must(to.Write(request))
			work.verify(must(to.ReadSlice('\n')))
		}
	})
}
