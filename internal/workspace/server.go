// Package workspace is the built-in MCP server: read-only access to one
// directory, dot files excepted.
package workspace

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Name is the server's name.
const Name = "workspace"

// Server returns a function that serves dir over the stdio protocol.
func Server(dir string) func(context.Context, io.Reader, io.Writer) error {
	return func(ctx context.Context, in io.Reader, out io.Writer) error {
		files, err := open(dir)
		if err != nil {
			return err
		}
		defer files.root.Close()
		stdio := server.NewStdioServer(newServer(files))
		stdio.SetErrorLogger(log.New(io.Discard, "", 0))
		return stdio.Listen(ctx, in, out)
	}
}

// arguments are those of all three tools. An empty path is the top folder.
type arguments struct {
	Path    string `json:"path"`
	Pattern string `json:"pattern"`
	Line    uint32 `json:"line"`
	Lines   uint32 `json:"lines"`
}

// readArguments refuses what is not in this tool's own schema, which would otherwise be ignored,
// and arguments that lack a required key.
func readArguments(tool mcp.Tool, values map[string]any) (given arguments, err error) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if tool.InputSchema.Properties[key] == nil {
			return given, fmt.Errorf("unknown key %q", key)
		}
	}
	for _, key := range tool.InputSchema.Required {
		if values[key] == nil {
			return given, fmt.Errorf("missing required argument: %s", key)
		}
	}
	err = rawjson.Unmarshal(rawjson.Marshal(values), &given)
	return given, err
}

func newServer(files *tree) *server.MCPServer {
	s := server.NewMCPServer(Name, buildinfo.Version(), server.WithToolCapabilities(false), server.WithRecovery())
	type handler func(context.Context, arguments) (string, error)
	add := func(name, description string, run handler, options ...mcp.ToolOption) {
		options = append(options,
			mcp.WithDescription(description),
			mcp.WithReadOnlyHintAnnotation(true),
			mcp.WithDestructiveHintAnnotation(false),
			mcp.WithOpenWorldHintAnnotation(false))
		tool := mcp.NewTool(name, options...)
		s.AddTool(tool, func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			given, err := readArguments(tool, request.GetArguments())
			if err != nil {
				return mcp.NewToolResultErrorf("bad arguments: %v; see the tool's schema", err), nil
			}
			text, err := run(ctx, given)
			if err != nil {
				return mcp.NewToolResultError(err.Error()), nil
			}
			return mcp.NewToolResultText(text), nil
		})
	}
	folder := mcp.WithString("path", mcp.Description("A folder of the workspace; its top by default."))
	add("list", "List the files and folders in one folder of the workspace, with file sizes.",
		func(_ context.Context, a arguments) (string, error) { return files.list(a.Path) }, folder)
	add("read", "Read a text file of the workspace, whole or a range of its lines.",
		func(_ context.Context, a arguments) (string, error) {
			return files.read(a.Path, int(a.Line), int(a.Lines))
		},
		mcp.WithString("path", mcp.Required(), mcp.Description("The file, relative to the workspace.")),
		mcp.WithInteger("line", mcp.Description("The first line to read, from 1.")),
		mcp.WithInteger("lines", mcp.Description("How many lines to read; all by default.")))
	add("search", "Search the text of the workspace's files. Gives the path, number and text of each matching line.",
		func(ctx context.Context, a arguments) (string, error) { return files.search(ctx, a.Path, a.Pattern) },
		mcp.WithString("pattern", mcp.Required(),
			mcp.Description("A regular expression; start it with (?i) to ignore case.")),
		folder)
	return s
}
