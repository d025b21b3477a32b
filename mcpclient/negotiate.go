package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// connect returns a negotiated connection.
func (s *supervisor) connect(ctx context.Context, cfg Config) (*conn, error) {
	if cfg.URL != "" {
		return s.connectHTTP(ctx, cfg)
	}
	legacy := s.handshakeOnly.Load()
	c, err := s.attempt(cfg, func(c *conn) error { return c.connectStdio(ctx, legacy) })
	if _, died := errors.AsType[diedError](err); died && !legacy && ctx.Err() == nil {
		// Some servers exit on a method that they do not know.
		c, err = s.attempt(cfg, func(c *conn) error { return c.connectStdio(ctx, true) })
	}
	// Others hang on it, so a start that timed out is tried the other way next time.
	s.handshakeOnly.Store(err == nil && !c.modern() || errors.Is(err, ErrTimeout) && !legacy)
	return c, err
}

// attempt runs setUp on a new conn, which it disposes of on failure.
func (s *supervisor) attempt(cfg Config, setUp func(*conn) error) (*conn, error) {
	c := s.newConn(cfg)
	err := setUp(c)
	s.mu.Lock()
	s.latest = c
	s.mu.Unlock()
	if err != nil {
		s.work.Go(c.close)
		return nil, err
	}
	return c, nil
}

// A diedError is a process that ended while it was being greeted.
type diedError struct{ error }

func (c *conn) connectStdio(ctx context.Context, legacy bool) error {
	p, err := startProcess(c.cfg, c.output)
	if err != nil {
		return err
	}
	c.stdio = newStdio(c, p)
	c.transport, c.kind = c.stdio, "stdio"
	// The probe is brief, for the sake of servers that ignore it. A slow starter
	// that then refuses the handshake is up by now, and is probed again.
	err = c.negotiate(ctx, probing(!legacy, time.Second))
	if err != nil && c.life.Err() == nil && ctx.Err() == nil {
		err = c.negotiate(ctx, probing(true, 5*time.Second))
	}
	if err != nil && c.life.Err() != nil {
		return diedError{c.failure()}
	}
	return err
}

func probing(on bool, limit time.Duration) client.ClientOption {
	if !on {
		return client.WithLegacyProtocolOnly() //nolint:staticcheck // for servers that only know the handshake
	}
	return client.WithDiscoverTimeout(limit)
}

// Roots and sampling are deprecated, and not offered.
const clientCapabilities = `{"elicitation":{"form":{},"url":{}}}`

func (c *conn) negotiate(ctx context.Context, era client.ClientOption) error {
	var request mcp.InitializeRequest
	request.Params.ClientInfo = mcp.Implementation{Name: "mcpbridge", Version: buildinfo.Version()}
	if err := json.Unmarshal([]byte(clientCapabilities), &request.Params.Capabilities); err != nil {
		return err
	}
	greeting := &tap{Interface: c.transport, probeOnly: c.kind == kindProbe}
	result, err := client.NewClient(greeting, era).Initialize(ctx, request)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("the MCP handshake failed: %w", err)
	}
	c.version, c.hello = result.ProtocolVersion, greeting.result
	if c.modern() {
		c.meta = rawjson.Object{
			{Key: mcp.MetaKeyProtocolVersion, Value: rawjson.String(c.version)},
			{Key: mcp.MetaKeyClientCapabilities, Value: rawjson.With([]byte(clientCapabilities), "extensions", []byte(`{"`+tasksExtension+`":{}}`))},
			{Key: mcp.MetaKeyClientInfo, Value: rawjson.Marshal(request.Params.ClientInfo)},
		}
	}
	return nil
}

// A tap keeps the server's greeting raw and shows mcp-go only the versions, so
// that an odd capability or serverInfo cannot fail its typed parser.
type tap struct {
	transport.Interface
	probeOnly bool
	result    json.RawMessage
	refusal   error // of the probe, for a reason that says nothing of the server's era
}

var errNotModern = errors.New("the server does not answer server/discover")

func (t *tap) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	if t.probeOnly && request.Method == string(mcp.MethodInitialize) {
		return nil, cmp.Or(t.refusal, errNotModern)
	}
	response, err := t.Interface.SendRequest(ctx, request)
	if needsLogin(err) || errors.Is(err, errLimited) {
		t.refusal = err
	}
	if err != nil || response.Error != nil {
		return response, err
	}
	t.result = response.Result
	stub := rawjson.Object{{Key: "capabilities", Value: json.RawMessage("{}")}}
	for _, key := range []string{"protocolVersion", "supportedVersions"} {
		stub.Set(key, rawjson.Get(t.result, key))
	}
	response.Result = stub.JSON()
	return response, nil
}

func (t *tap) SetProtocolVersion(version string) {
	if http, ok := t.Interface.(transport.HTTPConnection); ok {
		http.SetProtocolVersion(version)
	}
}
