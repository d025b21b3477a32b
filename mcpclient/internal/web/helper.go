package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/mask"
)

// helperTime bounds one run of a headers helper.
const helperTime = 10 * time.Second

// A headersHelper runs the command that prints a server's headers, and keeps
// them until they are refused. A nil one gives none.
type headersHelper struct {
	spec    proc.Spec
	mask    *mask.Masker
	running chan struct{} // holds an item during a run
	latest  atomic.Pointer[helpedHeaders]
}

// helpedHeaders are what one run printed.
type helpedHeaders struct{ byName map[string]string }

func newHeadersHelper(cfg Config) *headersHelper {
	if cfg.Helper == nil {
		return nil
	}
	return &headersHelper{spec: *cfg.Helper, mask: cfg.Mask, running: make(chan struct{}, 1)}
}

// headers returns the latest, or new ones if there are none or those are the refused.
func (h *headersHelper) headers(ctx context.Context, refused *helpedHeaders) (*helpedHeaders, error) {
	if h == nil {
		return nil, nil
	}
	select {
	case h.running <- struct{}{}:
		defer func() { <-h.running }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if latest := h.latest.Load(); latest != refused {
		return latest, nil
	}
	printed, err := h.run(ctx)
	if err != nil {
		return nil, fmt.Errorf("its headersHelper failed: %w", mask.Unknown(err))
	}
	fresh, err := parseHeaders(printed)
	if err != nil {
		return nil, err
	}
	for name, value := range fresh.byName {
		h.mask.Learn(name, value)
	}
	h.latest.Store(fresh)
	return fresh, nil
}

func (h *headersHelper) run(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, helperTime, fmt.Errorf("it did not end within %v", helperTime))
	defer cancel()
	return proc.Output(ctx, h.spec)
}

// parseHeaders quotes nothing of what was printed, which is a secret.
func parseHeaders(printed []byte) (*helpedHeaders, error) {
	wrong := errors.New(`its headersHelper must print one JSON object of texts, ` +
		`such as {"Authorization": "Bearer …"}`)
	headers := new(helpedHeaders)
	if rawjson.Unmarshal(printed, &headers.byName) != nil || headers.byName == nil {
		return nil, wrong
	}
	for name, value := range headers.byName {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("%w, without line breaks", wrong)
		}
	}
	return headers, nil
}

func (h *helpedHeaders) addTo(header http.Header) {
	if h == nil {
		return
	}
	for name, value := range h.byName {
		header.Set(name, value)
	}
}
