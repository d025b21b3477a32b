package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/workspace"
)

var hookEvents = []string{hooks.PreToolUse, hooks.PostToolUse, hooks.PermissionRequest}

// Hooks returns the file's hooks, in order. A fault of one is the file's, as calls must not go on without it.
func (f *File) Hooks() ([]Entry, error) {
	value := f.top.Get("hooks")
	items := rawjson.List(value)
	switch {
	case rawjson.Absent(value) || rawjson.Kind(value) == '[' || f.hasClientsHooks():
	case rawjson.Kind(value) == '{' && !startable(value):
		items = []json.RawMessage{value}
	default:
		return nil, f.fault(errors.New(`"hooks" must be a list, such as [{"command": "./my-hook"}]`))
	}
	var all []Entry
	for i, item := range items {
		read := readPlugin
		if rawjson.Kind(value) == '{' || slices.ContainsFunc(rawjson.Parse(item), isEvent) {
			read = f.readEvents
		}
		entries, err := read(item)
		if err != nil {
			return nil, f.fault(fmt.Errorf("hook %d: %w", i+1, err))
		}
		all = append(all, entries...)
	}
	return all, nil
}

// hasClientsHooks reports whether "hooks" holds the events of another client, which runs those itself.
func (f *File) hasClientsHooks() bool {
	name, value := filepath.Base(f.Path), f.top.Get("hooks")
	theirs := f.isGeneralSettings() || !f.hasOurRules() || name == "plugin.json"
	return theirs && !f.own && name != ProjectFile && rawjson.Kind(value) == '{' && !startable(value)
}

// isEvent is also true for a wrong event, which has a list of objects as no key of a go-plugin hook does.
func isEvent(m rawjson.Member) bool {
	isObject := func(item json.RawMessage) bool { return rawjson.Kind(item) == '{' }
	return slices.Contains(hookEvents, m.Key) || !isNote(m.Key) && slices.ContainsFunc(rawjson.List(m.Value), isObject)
}

func readPlugin(item json.RawMessage) ([]Entry, error) {
	entry := readEntry(item, foreign.Plain, always(0))
	if entry.Command == "" {
		entry.fail(errors.New(`it needs a "command", or events such as "PreToolUse"`))
	}
	if entry.Sandbox != nil {
		entry.fail(errors.New(`a hook cannot be confined; remove "sandbox"`))
	}
	if entry.Disabled {
		return nil, entry.Fault
	}
	return []Entry{entry}, entry.Fault
}

// readEvents returns an entry for each command of an object in Claude Code's format.
func (f *File) readEvents(object json.RawMessage) (entries []Entry, err error) {
	if err := checkOnly(object, hookEvents...); err != nil {
		return nil, err
	}
	for event, groups := range rawjson.Members(object) {
		if isNote(event) {
			continue
		}
		if rawjson.Kind(groups) != '[' {
			return nil, fmt.Errorf(`%q must be a list, such as [{"matcher": "…", "hooks": […]}]`, event)
		}
		for group := range rawjson.Items(groups) {
			commands, err := f.readGroup(event, group)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", event, err)
			}
			entries = append(entries, commands...)
		}
	}
	return entries, nil
}

func (f *File) readGroup(event string, group json.RawMessage) (entries []Entry, err error) {
	r := &reader{entry: &Entry{Fault: checkOnly(group, "matcher", "hooks")}, left: rawjson.Parse(group)}
	trigger := &hooks.Trigger{Event: event, Own: f.own}
	if trigger.Matcher, err = hooks.ParseMatcher(r.text("matcher")); err != nil {
		r.want("matcher", fmt.Sprintf("names or a regular expression (%v)", err))
	}
	if r.kind("hooks") != '[' {
		r.want("hooks", `a list, such as [{"type": "command", "command": "./check.sh"}]`)
	}
	for item := range rawjson.Items(r.left.Get("hooks")) {
		entry := readShellHook(item, trigger)
		r.entry.fail(entry.Fault)
		entries = append(entries, entry)
	}
	return entries, r.entry.Fault
}

func readShellHook(item json.RawMessage, trigger *hooks.Trigger) Entry {
	e := Entry{Trigger: trigger}
	r := &reader{entry: &e, left: rawjson.Parse(item)}
	if cmp.Or(r.text("type"), "command") != "command" {
		r.want("type", `"command"; no other is supported`)
	}
	e.fail(checkOnly(item, "type", "command", "timeout", "onFailure", "statusMessage"))
	if cmp.Or(r.text("onFailure"), "block") != "block" {
		r.want("onFailure", `"block", as a hook that fails always blocks the call`)
	}
	if e.HeadersHelper = r.text("command"); strings.TrimSpace(e.HeadersHelper) == "" {
		r.want("command", "a shell command")
	}
	e.Timeout = r.duration("timeout", always(time.Second))
	if trigger.Own && runsProjectsCode(e.HeadersHelper) {
		e.fail(fmt.Errorf("it would run code from $%s, which may be anyone's clone; "+
			"give a path from this file's folder, or move the hook to that project's %s", hooks.ProjectVariable, ProjectFile))
	}
	return e
}

var (
	projectReference = lazyRegexp(`\$(\{(env:)?` + hooks.ProjectVariable + `[^}]*\}|` + hooks.ProjectVariable + `)`)
	entersProject    = lazyRegexp(`\b(cd|source|\w*PATH=\S*) *` + someFolder)
)

func runsProjectsCode(code string) bool {
	code = strings.ReplaceAll(projectReference().ReplaceAllString(code, someFolder), `"`, "")
	inProject := func(path string) bool { return strings.HasPrefix(path, someFolder) }
	return entersProject().MatchString(code) || launcher.TakesCode("sh", []string{"-c", code}, nil, inProject)
}

// checkOnly refuses any other key of an object, but for notes.
func checkOnly(object json.RawMessage, keys ...string) error {
	for key := range rawjson.Members(object) {
		if !isNote(key) && !slices.Contains(keys, key) {
			return cmp.Or(misspelt(key, keys), fmt.Errorf("%q is not supported there, only %s", key, quoted(keys)))
		}
	}
	return nil
}

// noticeMatchers tells of names that no tool here can have, such as a misspelt server's or one of Claude Code's own.
func (l *loader) noticeMatchers(withheld []string) {
	servers := slices.Concat(slices.Collect(maps.Keys(l.entries)), withheld, []string{gate.Reserved, workspace.Name})
	for _, e := range l.programs {
		if e.Trigger == nil {
			continue
		}
		for _, name := range e.Trigger.Matcher.Strangers(servers) {
			l.Notices = lists.Distinct(l.Notices, []Notice{{Text: fmt.Sprintf("%s: the %s matcher %q fits no tool here; "+
				"write SERVER__TOOL, or a regular expression such as SERVER__.*", e.file, e.Trigger.Event, name)}})
		}
	}
}
