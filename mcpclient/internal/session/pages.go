package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

// LongestLife is the age at which a list is no longer shown, whatever its ttlMs.
const LongestLife = 7 * 24 * time.Hour

// A pagedList is the items of every page of a list.
type pagedList struct {
	items []json.RawMessage
	life  time.Duration // the shortest ttlMs of a page, and at most a week
}

// emptyCursor is a cursor like any other in 2026-07-28. Before that it was the end.
const emptyCursor = `""`

// pages gathers the items under key, up to the largest limits.
func (c *Conn) pages(ctx context.Context, method, key string) (pagedList, error) {
	all := pagedList{life: LongestLife}
	var params rawjson.Object
	var first json.RawMessage
	seen := make(map[string]bool)
	for size := 0; ; {
		result, err := c.request(ctx, method, params, nil)
		page := rawjson.Parse(result)
		if string(params.Get("cursor")) == emptyCursor && meantTheEnd(page.Get(key), first, err) {
			return all, nil
		}
		limits := c.owner.Limits()
		if tooLong(err) {
			return all, limits.listTooLong()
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
		size += all.add(page, key)
		cursor := page.Get("nextCursor")
		if err := limits.checkList(key, max(len(all.items), len(seen)), size); err != nil {
			return all, err
		}
		switch {
		case rawjson.Absent(cursor) || string(cursor) == emptyCursor && !c.Modern():
			return all, nil
		case seen[string(cursor)]:
			return all, errors.New("its page cursor does not advance; report this to the server's makers")
		}
		seen[string(cursor)] = true
		size += len(cursor)
		params.Set("cursor", cursor)
	}
}

// meantTheEnd reports whether a server that gave an empty cursor does not know it as one.
func meantTheEnd(items, first json.RawMessage, err error) bool {
	if err != nil {
		_, refused := errors.AsType[*failure.RPCError](err)
		return refused
	}
	return bytes.Equal(items, first) || len(rawjson.List(items)) == 0
}

// add returns the bytes that the page has added.
func (l *pagedList) add(page rawjson.Object, key string) int {
	items := rawjson.List(page.Get(key))
	l.items = append(l.items, items...)
	ttl, err := strconv.ParseFloat(string(page.Get("ttlMs")), 64)
	if err == nil && ttl < float64(l.life.Milliseconds()) {
		l.life = time.Duration(max(ttl, 0) * float64(time.Millisecond))
	}
	return Size(items)
}
