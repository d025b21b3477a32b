package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/web"
)

// Sampling is deprecated, and not offered. Roots are part of an [Offer].
const clientCapabilities = `{"elicitation":{"form":{},"url":{}}}`

// A handshake is what initialize offers.
type handshake struct{ version, capabilities string }

var usualHandshake = handshake{version: mcp.LATEST_LEGACY_PROTOCOL_VERSION, capabilities: clientCapabilities}

// handshakeAfter offers the best version that the server named when it declined the probe.
func handshakeAfter(probeErr error) handshake {
	return handshake{
		version:      cmp.Or(namedVersion(probeErr, ""), usualHandshake.version),
		capabilities: clientCapabilities,
	}
}

// namedVersion returns the newest handshake version in a server's refusal, but
// for the one that it refuses. Servers put them under any key, or in a sentence.
func namedVersion(refusal error, refused string) string {
	for _, version := range mcp.LegacyProtocolVersions() {
		if version != refused && strings.Contains(refusal.Error(), version) {
			return version
		}
	}
	return ""
}

// withPlainer tries first. If the server refuses that, it tries once more, with
// the version that the server names and no capability that is newer than that.
func withPlainer(first handshake, try func(handshake) error) error {
	err := try(first)
	_, refused := errors.AsType[*failure.RPCError](err)
	badStatus := web.HasStatus(err,
		http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError)
	if !refused && !badStatus {
		return err
	}
	const firstWithElicitation = "2025-06-18"
	plainer := handshake{
		version:      cmp.Or(namedVersion(err, first.version), min(first.version, firstWithElicitation)),
		capabilities: `{}`,
	}
	if plainer.version >= firstWithElicitation {
		plainer.capabilities = `{"elicitation":{}}`
	}
	again := try(plainer)
	if again == nil || again.Error() == err.Error() {
		return again
	}
	return fmt.Errorf("%w; with version %s, %w", err, plainer.version, again)
}

// withProbe adds the probe's failure to the handshake's, if it shows a server of a later version.
func withProbe(err, probeErr error) error {
	refusal := web.RPCErrorOf(probeErr)
	modern := refusal != nil && refusal.Code <= mcp.HEADER_MISMATCH && refusal.Code >= mcp.UNSUPPORTED_PROTOCOL_VERSION
	if err == nil || !modern && !errors.Is(probeErr, errOtherVersions) {
		return err
	}
	return fmt.Errorf("%w; to server/discover, %w", err, probeErr)
}

var (
	errProbeTimedOut = errors.New("it did not answer server/discover")
	errOtherVersions = errors.New("it names other versions")
)

// probe settles on 2026-07-28, or says why not.
func (c *Conn) probe(ctx context.Context, limit time.Duration) error {
	probing, cancel := context.WithTimeoutCause(ctx, limit, errProbeTimedOut)
	defer cancel()
	greeting := &tap{conn: c, method: mcp.MethodServerDiscover}
	offer := handshake{capabilities: clientCapabilities}
	err := c.negotiate(probing, greeting, offer, client.WithDiscoverTimeout(2*limit))
	if err != nil && greeting.result != nil {
		return fmt.Errorf("%w: %s", errOtherVersions, rawjson.Get(greeting.result, "supportedVersions"))
	}
	return err
}

func (c *Conn) shakeHands(ctx context.Context, h handshake) error {
	greeting := &tap{conn: c, method: mcp.MethodInitialize}
	err := c.negotiate(ctx, greeting, h, client.WithLegacyProtocolOnly()) //nolint:staticcheck // most servers need it
	if err != nil && ctx.Err() == nil && !failure.NeedsLogin(err) {
		return fmt.Errorf("the MCP handshake failed: %w", err)
	}
	return err
}

func (c *Conn) negotiate(ctx context.Context, greeting *tap, h handshake, era client.ClientOption) error {
	var request mcp.InitializeRequest
	request.Params.ProtocolVersion = h.version
	request.Params.ClientInfo = mcp.Implementation{Name: "mcpbridge", Version: buildinfo.Version()}
	offered := c.offer.addTo([]byte(h.capabilities))
	if err := json.Unmarshal(offered, &request.Params.Capabilities); err != nil {
		return err
	}
	greeting.Interface = c.transport
	result, err := client.NewClient(greeting, era).Initialize(ctx, request)
	if err != nil {
		return cmp.Or(context.Cause(ctx), greeting.failure, safetext.WithoutURL(err))
	}
	c.version = result.ProtocolVersion
	c.hello = greeting.result
	if c.Modern() {
		extensions := rawjson.With(c.offer.Extensions, tasksExtension, json.RawMessage("{}"))
		capabilities := rawjson.With(offered, "extensions", extensions)
		c.meta = rawjson.Object{
			{Key: mcp.MetaKeyProtocolVersion, Value: rawjson.String(c.version)},
			{Key: mcp.MetaKeyClientCapabilities, Value: capabilities},
			{Key: mcp.MetaKeyClientInfo, Value: rawjson.Marshal(request.Params.ClientInfo)},
		}
	}
	return nil
}
