package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// Items returns a list's entries as the server sent them; the caller must not change them. An idle server with
// a saved listing is not started for it. One that does not offer the kind has none. It does not wait in the queue.
func (s *Server) Items(ctx context.Context, kind Kind) ([]json.RawMessage, error) {
	if !slices.Contains(session.Kinds, kind) {
		return nil, s.explain(fmt.Errorf("%q is not a kind of list", kind), nil)
	}
	if items, found := s.idleItems(kind); found {
		return items, nil
	}
	if err := s.sup.slowFailure(s); err != nil {
		return nil, s.explain(err, nil)
	}
	s.Hold()
	defer s.Release()
	for first := true; ; first = false {
		r, _, err := s.ready(ctx)
		if err != nil {
			return nil, s.explain(err, nil)
		}
		items, err := s.fetchItems(ctx, r, kind)
		if !r.wasDead(err) || !first {
			return items, s.explain(err, r)
		}
	}
}

// ItemsAtHand is [Server.Items], but has none where that would start the server.
func (s *Server) ItemsAtHand(ctx context.Context, kind Kind) ([]json.RawMessage, error) {
	if s.Running() {
		return s.Items(ctx, kind)
	}
	items, _ := s.idleItems(kind)
	return items, nil
}

// fetchItems holds a running server's list to the share's own limits.
func (s *Server) fetchItems(ctx context.Context, r *run, kind Kind) ([]json.RawMessage, error) {
	limits := s.cfg.limits()
	ctx, cancel := limits.WithinTimeout(ctx)
	defer cancel()
	items, err := r.items(ctx, kind)
	s.sup.noteOutcome(err)
	if err = cmp.Or(err, limits.CheckItems(kind, items)); err != nil {
		return nil, err
	}
	return items, nil
}

// Resources returns an array of the server's resources and resource templates.
func (s *Server) Resources(ctx context.Context) (json.RawMessage, error) {
	resources, err := s.Items(ctx, Resources)
	if err != nil {
		return nil, err
	}
	templates, err := s.Items(ctx, Templates)
	if _, optional := errors.AsType[*RPCError](err); err != nil && !optional {
		return nil, err
	}
	return rawjson.Array(slices.Concat(resources, templates)...), nil
}
