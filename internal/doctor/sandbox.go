package doctor

import (
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/sandbox"
)

// Sandbox says what this machine can enforce. What it cannot is a warning only if a server is confined.
func Sandbox(inUse bool) []Finding {
	lacking := Info
	if inUse {
		lacking = Warning
	}
	finding := func(level Level, message string) Finding {
		return Finding{Level: level, Subject: "sandbox", Message: message}
	}
	support := sandbox.Probe()
	if support.Unusable != nil {
		return []Finding{finding(lacking, "no server can be confined: "+support.Unusable.Error())}
	}
	can := []string{"files", "no network"}
	var findings []Finding
	if support.NoNamespaces == nil {
		can = append(can, "allowed hosts")
	} else {
		findings = append(findings, finding(lacking, "allowedDomains, and a denied path in a writable folder, "+
			"need user namespaces, and "+support.NoNamespaces.Error()))
	}
	if support.Signals() {
		can = append(can, "signals")
	} else {
		findings = append(findings, finding(lacking, "a confined server can still signal your other processes; "+
			"Linux 6.12 stops that"))
	}
	for _, lack := range support.Lacks() {
		findings = append(findings, finding(Info, lack))
	}
	summary := fmt.Sprintf("this kernel can enforce: %s (Landlock %d)", strings.Join(can, ", "), support.Landlock)
	return append([]Finding{finding(OK, summary)}, findings...)
}
