package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// The names that servers give to a file's path and to its whole content, in lower case and without underscores.
var (
	pathKeys    = strings.Fields("path filepath file filename relativepath")
	contentKeys = strings.Fields("content contents filecontent filetext text")
)

// replacement returns the existing file that a call with a path and a whole content would replace, or nil.
func (k *call) replacement() *tool.Replacement {
	var path, argument string
	rest := k.subject.Name
	for key, value := range rawjson.Members(k.record.Arguments) {
		switch name := strings.ToLower(strings.ReplaceAll(key, "_", "")); {
		case slices.Contains(pathKeys, name):
			path = rawjson.Text(value)
		case slices.Contains(contentKeys, name) && rawjson.Kind(value) == '"':
			argument = key
		case string(value) != "false":
			rest += " " + key + " " + rawjson.Text(value)
		}
	}
	mentions := func(word string) bool { return strings.Contains(strings.ToLower(rest), word) }
	if path == "" || argument == "" || slices.ContainsFunc([]string{"append", "prepend", "insert"}, mentions) {
		return nil
	}
	place := k.gate.placeOf(k.session.Caller, k.subject.owner)
	if inHome, found := strings.CutPrefix(path, "~/"); found {
		path = filepath.Join(place.Home, inHome)
	}
	// A remote server has no folders. The first is only where a server runs, so those that it was given go before it.
	for _, folder := range slices.Backward(place.Folders()) {
		file := path
		if !filepath.IsAbs(path) {
			file = filepath.Join(folder, path)
		}
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			return &tool.Replacement{File: file, Argument: argument}
		}
	}
	return nil
}
