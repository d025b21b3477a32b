package agent

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A filePath is the place of an image or a document in a history. Its inner is -1 outside a tool_result.
type filePath struct{ message, block, inner int }

// filePaths returns the places that a rejection names, in its details or at the start of its message.
func filePaths(failure *claude.Error) []filePath {
	texts := failure.Paths()
	if lead, _, _ := strings.Cut(failure.Message, ":"); texts == nil && strings.Contains(lead, ".source") {
		texts = []string{strings.Replace(lead, ".tool_result.", ".", 1)}
	}
	var paths []filePath
	for _, text := range texts {
		path := filePath{inner: -1}
		read, _ := fmt.Sscanf(text, "messages.%d.content.%d.content.%d", &path.message, &path.block, &path.inner)
		if read >= 2 {
			paths = append(paths, path)
		}
	}
	return paths
}

// dropFiles puts notes in the place of the files that the API names, or else of the newest.
func (l *loop) dropFiles(failure *claude.Error) (string, error) {
	named := filePaths(failure)
	if named == nil {
		return l.dropLatestFiles(0, failure)
	}
	return l.replaceFiles(slices.DeleteFunc(l.ownFiles(0), func(path filePath) bool {
		return !slices.Contains(named, path)
	}), failure)
}

// dropLatestFiles takes the later half of the files in the newest message that has any, from first on.
func (l *loop) dropLatestFiles(first int, failure *claude.Error) (string, error) {
	c := l.conversation
	files := l.ownFiles(first)
	attached := measure(c.Messages[c.openPrompt():]...)
	if files == nil || attached.fileBytes > 0 && !tooLarge(failure) {
		return "", nil
	}
	newest := files[len(files)-1].message
	files = slices.DeleteFunc(files, func(path filePath) bool { return path.message != newest })
	return l.replaceFiles(files[len(files)/2:], failure)
}

// ownFiles returns the files that the bridge may leave out. Those of an open
// prompt are not among them, as an answer without them would mislead.
func (l *loop) ownFiles(first int) []filePath {
	var paths []filePath
	c := l.conversation
	end := c.openPrompt()
	for at := first; at < end; at++ {
		for i, block := range blocksOf(c.Messages[at]) {
			if isFile(block) && l.keepsHistory {
				paths = append(paths, filePath{message: at, block: i, inner: -1})
			}
			if !isResult(block) || !l.client.Local(rawjson.Text(l.callOf(at, block), "name")) {
				continue
			}
			for j, inner := range blocksOf(block) {
				if isFile(inner) {
					paths = append(paths, filePath{message: at, block: i, inner: j})
				}
			}
		}
	}
	return paths
}

func (l *loop) replaceFiles(paths []filePath, failure *claude.Error) (string, error) {
	if len(paths) == 0 {
		return "", nil
	}
	why := fmt.Sprintf("%d of the conversation's files are left out, as the API rejected them: %s",
		len(paths), failure.Message)
	// The note must be the same each time that a client's history comes back, for its thinking's sake.
	note := translate.TextBlock("[A file is left out here: the API could not read it, or it did not fit. " +
		"Try a tool that gives it as text, or in parts.]")
	return l.rewrite(paths[0].message, why, func(at int, blocks []json.RawMessage) []json.RawMessage {
		var changed []json.RawMessage
		for _, path := range paths {
			if path.message != at {
				continue
			}
			changed = blocks
			if path.inner < 0 {
				blocks[path.block] = note
				continue
			}
			content := blocksOf(blocks[path.block])
			content[path.inner] = note
			blocks[path.block] = withBlocks(blocks[path.block], content)
		}
		return changed
	})
}
