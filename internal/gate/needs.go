package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// ViewForRun is [Gate.View] for a run, which must not begin without the means to do its work. It fails if c lacks
// a server or a tool that it or its profile names, or if every server that it would have has failed or is left out.
func (g *Gate) ViewForRun(ctx context.Context, c *tool.Caller) (*View, error) {
	st := g.state.Load()
	profile := st.Policy.ProfileOf(c)
	if len(c.Servers) > 0 { // the caller's own choice needs less
		profile = Profile{Servers: c.Servers}
	}
	for _, name := range profile.Servers {
		if err := g.checkNamed(c, name); err != nil {
			return nil, err
		}
	}
	need := tool.ToShow
	if profile.Servers != nil { // a saved listing does not show that a server starts today
		need = tool.ToCall
	}
	view, err := g.View(ctx, c, need)
	if err != nil {
		return nil, err
	}
	var causes []error
	for _, failure := range view.Failed {
		causes = append(causes, failure)
	}
	if profile.Servers == nil {
		for _, name := range slices.Sorted(maps.Keys(st.LeftOut)) {
			causes = append(causes, st.leftOut(name))
		}
	}
	if causes != nil && (profile.Servers != nil || len(view.Catalogs) == 0) {
		return nil, errors.Join(causes...)
	}
	if glob := profile.IdleTool(g.subjectsIn(view.Catalogs)); glob != "" {
		idle := tool.Usagef(`profile %q has %s in its "tools", and no server here has such a tool; `+
			"compare it with `mcpbridge tools`", c.Profile, glob)
		return nil, errors.Join(append(causes, idle)...)
	}
	return view, nil
}

// checkNamed reports why c cannot have a server that it or its profile names.
func (g *Gate) checkNamed(c *tool.Caller, name string) error {
	switch st := g.state.Load(); {
	case name == Reserved && len(c.Servers) == 0:
		return nil
	case st.LeftOut[name] != "" && st.Policy.HasServer(c, name):
		return st.leftOut(name)
	case st.Entries[name] == nil && len(c.Servers) == 0:
		return tool.Usagef("profile %q names the server %q, which is disabled or not in the config here; "+
			"correct that, or name its project with --dir", c.Profile, name)
	}
	return g.CheckServer(c, name)
}

func (st *state) leftOut(name string) error {
	return tool.Usagef("server %q is left out, as %s", name, st.LeftOut[name])
}

// An UnavailableError is that of a call whose server did not start.
type UnavailableError struct{ Failure }

func (e UnavailableError) Error() string { return fmt.Sprintf("server %q: %v", e.Server, e.Err) }
