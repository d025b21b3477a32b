// Package workspace is the built-in MCP server: read-only access to one
// directory, dot files excepted.
package workspace

import (
	"context"
	"io"
	"log"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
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

func newServer(files *tree) *server.MCPServer {
	s := server.NewMCPServer(Name, buildinfo.Version(), server.WithToolCapabilities(false), server.WithRecovery())
	add := func(name, description string, run func(context.Context, mcp.CallToolRequest) (string, error), options ...mcp.ToolOption) {
		options = append(options, mcp.WithDescription(description),
			mcp.WithReadOnlyHintAnnotation(true), mcp.WithDestructiveHintAnnotation(false), mcp.WithOpenWorldHintAnnotation(false))
		s.AddTool(mcp.NewTool(name, options...), func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text, err := run(ctx, request)
			if err != nil {
				return mcp.NewToolResultError(err.Error()), nil
			}
			return mcp.NewToolResultText(text), nil
		})
	}
	folder := mcp.WithString("path", mcp.Description("A folder of the workspace; its top by default."))
	add("list", "List the files and folders in one folder of the workspace, with file sizes.",
		func(_ context.Context, r mcp.CallToolRequest) (string, error) {
			return files.list(r.GetString("path", "."))
		}, folder)
	add("read", "Read a text file of the workspace, whole or a range of its lines.",
		func(_ context.Context, r mcp.CallToolRequest) (string, error) {
			return files.read(r.GetString("path", ""), r.GetInt("line", 1), r.GetInt("lines", 0))
		},
		mcp.WithString("path", mcp.Required(), mcp.Description("The file, relative to the workspace.")),
		mcp.WithNumber("line", mcp.Description("The first line to read, from 1.")),
		mcp.WithNumber("lines", mcp.Description("How many lines to read; all by default.")))
	add("search", "Search the text of the workspace's files. Gives the path, number and text of each matching line.",
		func(ctx context.Context, r mcp.CallToolRequest) (string, error) {
			return files.search(ctx, r.GetString("path", "."), r.GetString("pattern", ""))
		},
		mcp.WithString("pattern", mcp.Required(), mcp.Description("A regular expression; start it with (?i) to ignore case.")), folder)
	return s
}
