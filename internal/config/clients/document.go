package clients

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// A document is the text of a client's file. An edit changes only the bytes of the members that it is about.
type document struct {
	syntax
	text, newline string
	fault         error
}

func entryAt(file *config.File, keys []string) json.RawMessage {
	return rawjson.Get(file.Foreign().Top.Get(keys[0]), keys[1:]...)
}

// withEntry returns the file with another value for the entry that keys lead to.
func withEntry(file *config.File, keys []string, want json.RawMessage) (*config.File, error) {
	byteOrderMark, isUTF8 := bytes.CutSuffix(file.Content, file.Text())
	if !isUTF8 {
		return nil, fmt.Errorf("%s is not in UTF-8; save it so, and try again", file.Path)
	}
	d := &document{syntax: jsonSyntax, text: string(file.Text()), newline: "\n"}
	if file.IsTOML() {
		d.syntax = tomlSyntax
	}
	if strings.Contains(d.text, "\r\n") {
		d.newline = "\r\n"
	}
	have := entryAt(file, keys)
	for key, value := range rawjson.Members(want) {
		if !rawjson.Equal(value, rawjson.Get(have, key)) {
			d.set(append(slices.Clone(keys), key), value)
		}
	}
	for key := range rawjson.Members(have) {
		if rawjson.Get(want, key) == nil {
			d.remove(append(slices.Clone(keys), key))
		}
	}
	edited, err := file.Edited(slices.Concat(byteOrderMark, []byte(d.text)))
	if d.fault != nil || err != nil || !rawjson.Equal(entryAt(edited, keys), want) {
		return nil, fmt.Errorf("%s: %q is written in a way that cannot be edited safely; write it more plainly",
			file.Path, strings.Join(keys, "."))
	}
	return edited, nil
}

// last returns the last member that matches. One inside another counts only if that does not.
func (d *document) last(matches func(member) bool) (last member, found bool) {
	all, err := d.members(d.text)
	d.fault = cmp.Or(d.fault, err)
	for _, m := range all {
		if d.fault == nil && m.start >= last.end && matches(m) {
			last, found = m, true
		}
	}
	return last, found
}

func (d *document) set(path []string, value json.RawMessage) {
	if m, found := d.last(func(m member) bool { return !m.header && slices.Equal(m.path, path) }); found {
		d.splice(m, m.start, m.end, d.pair(path[m.depth:], value))
		return
	}
	d.remove(path) // TOML may have it as a table, or in dotted keys
	isSibling := func(m member) bool {
		return m.under(path[:len(path)-1]) && len(m.path) >= len(path) && m.depth < len(path) && !m.header
	}
	if m, found := d.last(isSibling); found {
		d.insertAfter(m, d.pair(path[m.depth:], value))
	}
}

// insertAfter adds a member, on a line of its own if m has one.
func (d *document) insertAfter(m member, pair string) {
	at, gap, comma := m.end, " ", ""
	if m.braced {
		comma = ","
	}
	if indent, alone := d.indent(m.start); alone {
		gap = d.newline + indent
		_, bare := d.comments(d.text[at:])
		if rest, _, _ := strings.Cut(bare, d.newline); strings.TrimSpace(rest) == "" {
			at += len(rest) // m keeps its comment
		}
	}
	d.text = d.text[:m.end] + comma + d.text[m.end:at] + gap + pair + d.text[at:]
}

func (d *document) remove(path []string) {
	for {
		m, found := d.last(func(m member) bool { return m.under(path) })
		if !found {
			return
		}
		if m.braced {
			d.dropComma(&m)
		}
		start, end := m.start, len(d.text)-len(strings.TrimLeft(d.text[m.end:], " \t"))
		if indent, alone := d.indent(start); alone && strings.HasPrefix(d.text[end:], d.newline) {
			start, end = start-len(indent), end+len(d.newline)
		}
		d.splice(m, start, end, "")
	}
}

// dropComma takes out the comma after a member, or else the one before it.
func (d *document) dropComma(m *member) {
	const space = " \t\r\n"
	_, bare := d.comments(d.text)
	if after := strings.TrimLeft(bare[m.end:], space); strings.HasPrefix(after, ",") {
		at := len(bare) - len(after)
		d.text = d.text[:at] + d.text[at+1:]
	} else if before, found := strings.CutSuffix(strings.TrimRight(bare[:m.start], space), ","); found {
		d.text = d.text[:len(before)] + d.text[len(before)+1:]
		m.start--
		m.end--
		m.lead = min(m.lead, m.start)
	}
}

// indent returns the start of an offset's line, and whether that is all space.
func (d *document) indent(at int) (indent string, alone bool) {
	line := d.text[strings.LastIndexByte(d.text[:at], '\n')+1 : at]
	rest := strings.TrimLeft(line, " \t")
	return strings.TrimSuffix(line, rest), rest == ""
}

// splice replaces the text from start to end, which holds m. The comments in it move above m.
func (d *document) splice(m member, start, end int, text string) {
	comments, _ := d.comments(d.text[m.start:m.end])
	indent, _ := d.indent(m.lead)
	lead := min(m.lead, start)
	var kept strings.Builder
	for _, comment := range comments {
		if lead < m.lead {
			kept.WriteString(indent + comment + d.newline)
		} else {
			kept.WriteString(comment + d.newline + indent)
		}
	}
	d.text = d.text[:lead] + kept.String() + d.text[lead:start] + text + d.text[end:]
}

// replace puts after in the place of before, in one step, and returns the path of a backup.
func replace(state store.Dir, before, after *config.File) (backup string, err error) {
	if backup, err = state.BackUp(before.Path, before.Content); err != nil {
		return "", err
	}
	path := config.Resolved(before.Path) // a dotfile manager's link stays a link
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithExistingPermissions())
	if err != nil {
		return "", fmt.Errorf("cannot write %s: %w", path, err)
	}
	defer func() { _ = pending.Cleanup() }()
	if _, err := pending.Write(after.Content); err != nil {
		return "", err
	}
	if err := pending.Sync(); err != nil { // now, so that little time passes after the comparison
		return "", err
	}
	if now, err := config.Read(path); err != nil || !bytes.Equal(now.Content, before.Content) {
		return "", errChanged(before.Path)
	}
	return backup, pending.CloseAtomicallyReplace()
}

func errChanged(path string) error {
	return fmt.Errorf("%s was changed meanwhile, and is left as it is; run the command again", path)
}
