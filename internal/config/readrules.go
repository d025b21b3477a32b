package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// readToolRules reads what an entry says about single tools.
func (r *reader) readToolRules() {
	e := r.entry
	for _, key := range []string{"includeTools", "enabled_tools", "enabledTools", "allowedTools", "allowed_tools"} {
		e.includeOnly(r.list(key))
	}
	e.ExcludeTools = r.list("excludeTools", "disabledTools", "disabled_tools",
		"blockedTools", "blocked_tools", "deniedTools", "disallowedTools")
	e.AskTools = r.list("askTools")
	e.Descriptions = r.table("descriptions")
	e.EnforcedBy = r.text("enforcedBy")
	if r.asks("default_tools_approval_mode") {
		e.AskTools = []string{"*"}
	}
	r.readReadOnly()
	r.readCopilotTools()
	for _, key := range []string{"tools", "toolFilter"} {
		r.section(key).readToolTable()
	}
}

func (e *Entry) includeOnly(globs []string) {
	switch {
	case globs == nil || slices.Contains(globs, "*"):
	case e.IncludeTools != nil && !slices.Equal(e.IncludeTools, globs):
		e.fail(errors.New(`it has two lists of the only tools to offer; keep one, as "includeTools"`))
	default:
		e.IncludeTools = globs
	}
}

func (r *reader) readReadOnly() {
	e := r.entry
	if kind := r.kind("readOnly"); kind != 't' && kind != 'f' {
		e.ReadOnly = r.list("readOnly")
	} else if r.flag("readOnly", false) {
		e.ReadOnly = []string{"*"}
	}
	if err := gate.CheckGlobs(slices.Concat(e.ReadOnly, e.AskTools)); err != nil {
		e.fail(err)
	}
}

// readCopilotTools reads "tools" as the names of the only tools to offer. A list of objects only describes them.
func (r *reader) readCopilotTools() {
	tools := r.left.Get("tools")
	switch rawjson.Kind(tools) {
	case '[':
		if len(rawjson.Texts(tools)) == len(rawjson.List(tools)) {
			r.entry.includeOnly(r.list("tools"))
		}
	case '"':
		if r.text("tools") != "*" {
			r.want("tools", `a list, such as ["one", "two"]`)
		}
	}
}

// readToolTable reads lists named "include" and "exclude", or settings by tool, as Codex has them.
func (r *reader) readToolTable() {
	e := r.entry
	for _, m := range slices.Clone(r.left) {
		switch rawjson.Kind(m.Value) {
		case '{':
			settings := r.section(m.Key)
			if !settings.flag("enabled", true) {
				e.ExcludeTools = append(e.ExcludeTools, m.Key)
			}
			if settings.asks("approval_mode") {
				e.AskTools = append(e.AskTools, m.Key)
			}
			settings.finish()
		case 't', 'f':
			if !r.flag(m.Key, true) {
				e.ExcludeTools = append(e.ExcludeTools, m.Key)
			}
		}
	}
	e.includeOnly(r.list("include"))
	e.ExcludeTools = append(e.ExcludeTools, r.list("exclude")...)
	r.finish("include", "exclude")
}

// asks reports whether one of Codex's approval modes wants a person's answer for every call.
func (r *reader) asks(key string) bool {
	mode := r.text(key)
	if !slices.Contains([]string{"", "auto", "approve", "writes", "prompt"}, mode) {
		r.entry.fail(fmt.Errorf(`%q has the unknown mode %q; write "prompt" or "auto"`, r.prefix+key, mode))
	}
	return mode == "prompt"
}

// readConfinement reads a server's sandbox, and refuses one that its client would run on another machine.
func (r *reader) readConfinement() {
	e := r.entry
	r.readSandbox()
	for _, key := range []string{"experimental_environment", "environment_id"} {
		if place := r.text(key); place != "" && place != "local" {
			e.fail(foreign.Unenforced(key))
		}
	}
}
