package router

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A checkedSource is a program's own source, whose JSON has not been checked on its way in, as a server's has.
type checkedSource struct {
	tool.Source
	name    string
	checked atomic.Pointer[tool.Listing]
}

func (s *checkedSource) List(ctx context.Context, need tool.Need) (*tool.Listing, error) {
	listing, err := s.Source.List(ctx, need)
	if err != nil || listing == nil || listing == s.checked.Load() {
		return listing, err
	}
	for _, t := range listing.Tools {
		if err := rawjson.Check(t.JSON); err != nil {
			return nil, fmt.Errorf("the entry of its tool %q: %w", t.Name, err)
		}
	}
	s.checked.Store(listing)
	return listing, nil
}

func (s *checkedSource) Call(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	result, err := s.Source.Call(ctx, call)
	if err != nil {
		return nil, err
	}
	if err := rawjson.Check(result); err != nil {
		return nil, fmt.Errorf("%s ran, but its result is %w", s.name+"__"+call.Tool.Name, err)
	}
	return result, nil
}

// withResources is a checkedSource that keeps the resources of the source in it.
type withResources struct {
	*checkedSource
	tool.Resources
}

// ownServer mounts a program's own source. A remembered answer for its tools holds for this program alone.
func ownServer(name string, source tool.Source) *gate.Server {
	program, _ := os.Executable()
	identity := grantIdentity(Resolved{Config: mcpclient.Config{Command: program}})
	checked := &checkedSource{Source: source, name: name}
	server := &gate.Server{Name: name, Source: checked, Identity: identity, Folders: foldersOf(mcpclient.Config{})}
	if resources, has := source.(tool.Resources); has {
		server.Source = withResources{checked, resources}
	}
	return server
}
