package httpapi

import (
	"fmt"
	"net/http"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// Metrics count what the daemon does, by any way in, for Prometheus.
type Metrics struct{ set *metrics.Set }

var seconds = []float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300}

// NewMetrics returns Metrics at zero.
func NewMetrics() *Metrics {
	metrics.ExposeMetadata(true)
	m := &Metrics{metrics.NewSet()}
	m.set.NewCounter("mcpbridge_call_errors_total")
	m.Billed(claude.Usage{})
	return m
}

// Call counts a tool call.
func (m *Metrics) Call(r tool.Record) {
	name := r.Tool
	if r.Server == "" { // a made-up name must not make a series
		name = "unknown"
	}
	m.set.GetOrCreateCounter(`mcpbridge_calls_total{tool="` + name + `",outcome="` + string(r.Outcome) + `"}`).Inc()
	if r.Outcome != tool.Succeeded {
		m.set.GetOrCreateCounter("mcpbridge_call_errors_total").Inc()
	}
	if r.Outcome != tool.NotRun {
		series := `mcpbridge_call_duration_seconds{tool="` + name + `"}`
		m.set.GetOrCreatePrometheusHistogramExt(series, seconds).Update(r.Duration.Seconds())
	}
}

// Billed counts the tokens of an answer.
func (m *Metrics) Billed(usage claude.Usage) {
	tokens := map[string]int{
		"input":       usage.Input,
		"output":      usage.Output,
		"cache_write": usage.CacheWrite,
		"cache_read":  usage.CacheRead,
	}
	for kind, n := range tokens {
		m.set.GetOrCreateCounter(`mcpbridge_tokens_total{kind="` + kind + `"}`).Add(n)
	}
}

func (m *Metrics) request(status int, began time.Time) {
	m.set.GetOrCreateCounter(fmt.Sprintf(`mcpbridge_http_requests_total{code="%d"}`, status)).Inc()
	m.set.GetOrCreatePrometheusHistogramExt("mcpbridge_http_request_duration_seconds", seconds).UpdateDuration(began)
}

func (m *Metrics) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	m.set.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
}
