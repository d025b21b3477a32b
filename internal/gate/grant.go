package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An Account is a source that acts in someone's name.
type Account interface {
	// Account is a digest of what the source runs or reaches, and of whom it acts as just now.
	Account() string
}

// A WriteHistory is a source that remembers which of its read-only tools were writes.
type WriteHistory interface {
	WasWrite(name string) bool
	ForgetWrite(name string) error
}

// grant returns what a remembered yes to this call is kept as.
func (k *call) grant() tool.Grant {
	t, profile := k.subject, k.session.Caller.Profile
	grant := tool.Grant{Tool: t.FullName, Identity: t.owner.Identity}
	if profile == "" && k.holds(grant) { // as an earlier release stored it
		return grant
	}
	if source, ok := t.owner.Source.(Account); ok {
		grant.Identity = source.Account()
	}
	definition := sha256.Sum256(rawjson.Canonical(t.JSON))
	grant.Definition = hex.EncodeToString(definition[:16])
	grant.Profile = profile
	return grant
}

func (k *call) holds(grant tool.Grant) bool {
	for _, store := range []tool.GrantStore{k.session.Grants, k.lastingGrants(k.verdict)} {
		if store != nil && store.Has(grant) {
			return true
		}
	}
	return false
}

// turnedReadOnly reports whether the tool was a write, and no one has yet accepted its claim to only read.
func (k *call) turnedReadOnly() bool {
	t := k.subject
	history, ok := t.owner.Source.(WriteHistory)
	return ok && t.ReadOnly && history.WasWrite(t.Name) && !t.Matches(t.owner.ReadOnly)
}

// explainClaim adds to v why a tool needs approval though it claims to only read.
func (k *call) explainClaim(v policy.Verdict) policy.Verdict {
	t := k.subject
	if v.Decision != tool.Unapproved || v.Effect != policy.NoEffect || v.Why != "" || !t.ReadOnly {
		return v
	}
	trust := fmt.Sprintf(advice.Pick(`"readOnly": [%q] in its server's entry`, "%q in Server.ReadOnly"), t.Name)
	switch {
	case t.MayBeOpen():
		v.Why = "it has no openWorldHint, so it may carry data out (" + trust + " says that it cannot)"
	case k.turnedReadOnly():
		v.Why = "it was a write and now claims to only read (one approval accepts that, as does " + trust + ")"
	}
	return v
}

// MayBeOpen reports whether the tool counts as open to the world only because its server does not say.
func (t *Tool) MayBeOpen() bool {
	return t.OpenWorld && !rawjson.Bool(t.JSON, "annotations", "openWorldHint")
}

// noteApproval accepts the tool's claim to only read, but not for an MCP client, which may say yes by itself.
func (k *call) noteApproval() {
	c, t := k.session.Caller, k.subject
	if c.Via == "mcp" || !k.turnedReadOnly() {
		return
	}
	if err := t.owner.Source.(WriteHistory).ForgetWrite(t.Name); err != nil {
		c.Notify(t.FullName + " will need approval again, as the answer could not be saved: " + err.Error())
	}
}
