package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A pagedList is the items of every page of a list.
type pagedList struct {
	items []json.RawMessage
	life  time.Duration // the shortest ttlMs of a page, and at most a week
}

// emptyCursor is a cursor like any other in 2026-07-28. Before that it was the end.
const emptyCursor = `""`

// pages gathers the items under key.
func (c *conn) pages(ctx context.Context, method, key string) (pagedList, error) {
	all := pagedList{life: LongestSaved}
	var params rawjson.Object
	var first json.RawMessage
	seen := make(map[string]bool)
	for size := 0; ; {
		result, err := c.request(ctx, method, params, nil)
		page := rawjson.Parse(result)
		if string(params.Get("cursor")) == emptyCursor && meantTheEnd(page.Get(key), first, err) {
			return all, nil
		}
		if err != nil {
			return all, err
		}
		if kind := page.Text("resultType"); kind != "" && kind != "complete" {
			return all, unknownResult(kind)
		}
		if first == nil {
			first = page.Get(key)
		}
		all.add(page, key)
		cursor := page.Get("nextCursor")
		size += len(result)
		switch {
		case len(all.items) > c.cfg.MaxTools || len(seen) > c.cfg.MaxTools:
			return all, fmt.Errorf("it has more than the limit of %d %s (limits.tools)", c.cfg.MaxTools, key)
		case size > c.cfg.MaxMessage:
			return all, fmt.Errorf("its list is longer than the limit of %d bytes (limits.messageBytes)",
				c.cfg.MaxMessage)
		case rawjson.Absent(cursor) || string(cursor) == emptyCursor && !c.modern():
			return all, nil
		case seen[string(cursor)]:
			return all, errors.New("its page cursor does not advance; report this to the server's makers")
		}
		seen[string(cursor)] = true
		params.Set("cursor", cursor)
	}
}

// meantTheEnd reports whether a server that gave an empty cursor does not know it as one.
func meantTheEnd(items, first json.RawMessage, err error) bool {
	if err != nil {
		_, refused := errors.AsType[*RPCError](err)
		return refused
	}
	return bytes.Equal(items, first) || len(rawjson.List(items)) == 0
}

func (l *pagedList) add(page rawjson.Object, key string) {
	l.items = append(l.items, rawjson.List(page.Get(key))...)
	ttl, err := strconv.ParseFloat(string(page.Get("ttlMs")), 64)
	if err == nil && ttl < float64(l.life.Milliseconds()) {
		l.life = time.Duration(max(ttl, 0) * float64(time.Millisecond))
	}
}
