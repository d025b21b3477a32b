package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Forwarder is a built-in source whose calls may be for a server's resources.
// Such a call is judged, approved and leased as a call to that server, and is
// still one call to hooks and in the log.
type Forwarder interface {
	// Forward returns nil for a call that the source's own Call answers.
	Forward(ctx context.Context, call tool.Call) (*Forward, error)
}

// A Forward is a use of one server's resources.
type Forward struct {
	Server string
	// Harmless says that it sends the server nothing that the model wrote.
	Harmless bool
	Run      func(ctx context.Context, resources tool.Resources, call tool.Call) (json.RawMessage, error)
}

// A target is where a call was forwarded to.
type target struct {
	*Forward
	resources tool.Resources
}

func (t target) Call(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	return t.Run(ctx, t.resources, call)
}

// ErrNoResources does not tell resources that are denied from those that do not exist.
var ErrNoResources = errors.New("there are no such resources, or the user's rules deny them")

func (k *call) forward(ctx context.Context) error {
	forwarder, forwards := k.tool.owner.Source.(Forwarder)
	if !forwards {
		return nil
	}
	forward, err := forwarder.Forward(ctx, k.forSource())
	if forward == nil || err != nil {
		return err
	}
	catalog, release, err := k.gate.leaseResources(ctx, k.session.Caller, forward.Server)
	if err != nil {
		return err
	}
	k.release = release
	k.resources = catalog
	k.subject = catalog.resourceTool()
	k.subject.harmless = k.subject.harmless || forward.Harmless
	k.action = target{Forward: forward, resources: catalog.owner.Source.(tool.Resources)}
	return nil
}

// forwarded reports whether the call names a built-in tool, and is for a server's resources.
func (k *call) forwarded() bool { return k.subject != k.tool }

// leaseResources returns the catalog of a running server that has resources.
func (g *Gate) leaseResources(ctx context.Context, c *tool.Caller, name string) (*Catalog, func(), error) {
	server, release := g.leaseSeen(c, name)
	if server == nil {
		return nil, nil, ErrNoResources
	}
	catalog, err := g.catalog(ctx, server, tool.ToCall)
	if err != nil {
		release()
		return nil, nil, fmt.Errorf("server %q: %w", name, err)
	}
	if _, has := server.Source.(tool.Resources); !has || !catalog.Listing.Resources {
		release()
		return nil, nil, ErrNoResources
	}
	return catalog, release, nil
}

// ErrAsks reports resources that are under an ask rule.
var ErrAsks = errors.New("they need approval")

// ListResources returns the resources and templates of a server, for a built-in
// that looks at several. It asks no one, so it fails where a rule asks.
func (g *Gate) ListResources(ctx context.Context, c *tool.Caller, server string) (json.RawMessage, error) {
	catalog, release, err := g.leaseResources(ctx, c, server)
	if err != nil {
		return nil, err
	}
	defer release()
	switch g.standingOfResources(c, catalog) {
	case policy.Deny:
		return nil, ErrNoResources
	case policy.Ask:
		return nil, ErrAsks
	default:
	}
	return catalog.owner.Source.(tool.Resources).ListResources(ctx)
}

// HasResources reports whether a server has resources that c is not denied.
func (g *Gate) HasResources(c *tool.Caller, catalog *Catalog) bool {
	return catalog.Listing.Resources && g.standingOfResources(c, catalog) != policy.Deny
}

// standingOfResources is the rule on the server's resources as a whole.
func (g *Gate) standingOfResources(c *tool.Caller, catalog *Catalog) policy.Effect {
	if slices.Contains(c.NoResources, catalog.Server) {
		return policy.Deny
	}
	rules := g.state.Load().Policy
	strictest := rules.Standing(c, &catalog.resourceTool().judged)
	for _, t := range catalog.readingTools() {
		strictest = max(strictest, rules.Standing(c, t))
	}
	return strictest
}

// readingTools returns those that are not marked as writing. Resources can hold whatever they return,
// so a restriction on one of them holds for the resources too.
func (c *Catalog) readingTools() (tools []*policy.Tool) {
	for _, t := range c.Tools {
		if t.Reads || rawjson.Get(t.JSON, "annotations", "readOnlyHint") == nil {
			tools = append(tools, &t.judged)
		}
	}
	return tools
}

// resourceTool stands for reading the server's resources, to the rules and to a person.
func (c *Catalog) resourceTool() *Tool {
	t := Named(c.Server, "resources")
	t.owner = c.owner
	t.Reads = true
	t.judged.Listed = resourcesListed
	// A URI can carry data out of a server that reaches the open world.
	t.harmless = !slices.ContainsFunc(c.Tools, func(t *Tool) bool { return t.Reads && !t.harmless })
	return t
}

// resourcesListed gives rules the key by which a resource is read.
var resourcesListed = json.RawMessage(`{"inputSchema":{"properties":{"uri":{}}}}`)

// MayBe reports whether uri is that of a listed resource, or may be one of a listed template.
func MayBe(listed json.RawMessage, uri string) bool {
	start, _, template := strings.Cut(rawjson.Text(listed, "uriTemplate"), "{")
	return rawjson.Text(listed, "uri") == uri || template && strings.HasPrefix(uri, start)
}
