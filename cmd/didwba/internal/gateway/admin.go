package gateway

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/didwba/didwba/cmd/internal/serve"
)

// metrics take their labels from fixed sets: never a DID, a path or a method.
type metrics struct {
	registry  *prometheus.Registry
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	reloads   *prometheus.CounterVec
}

func newMetrics(log *slog.Logger) *metrics {
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "didwba_requests_total",
		Help: "Requests, by decision, kind of credential and error code.",
	}, []string{"decision", "via", "code"})

	durations := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "didwba_request_duration_seconds",
		Help:    "Time to the end of the response, the upstream's included.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 4, 9),
	}, []string{"decision"})

	reloads := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "didwba_reloads_total",
		Help: "Reloads of the policy and the secrets, by result.",
	}, []string{"result"})

	droppedLines := prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: "didwba_log_lines_dropped_total",
		Help: "Log lines that were lost, as the log was too slow or failed.",
	}, func() float64 { return float64(serve.DroppedLogLines(log)) })

	registry := prometheus.NewRegistry()
	registry.MustRegister(requests, durations, reloads, droppedLines)
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	return &metrics{registry: registry, requests: requests, durations: durations, reloads: reloads}
}

func (m *metrics) countRequest(outcome *outcome, took time.Duration) {
	code := ""
	if outcome.fault != nil {
		code = string(outcome.fault.Code)
	}

	m.requests.WithLabelValues(outcome.decision(), string(outcome.caller.Via), code).Inc()
	m.durations.WithLabelValues(outcome.decision()).Observe(took.Seconds())
}

func (m *metrics) countReload(err error) {
	result := "ok"
	if err != nil {
		result = "failed"
	}

	m.reloads.WithLabelValues(result).Inc()
}

// Admin serves metrics, health and readiness, for a listener of its own. The gateway is ready while its store would
// take a request, until the context serving ends.
func (g *Gateway) Admin(serving context.Context) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(g.metrics.registry, promhttp.HandlerOpts{}))

	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "ok")
	})

	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if serving.Err() != nil {
			http.Error(w, "draining", http.StatusServiceUnavailable)
			return
		}

		// The cause may name internal hosts, so only the log has it.
		if err := g.verifier.Ready(r.Context()); err != nil {
			http.Error(w, "the store is unreachable, full, read-only or starting", http.StatusServiceUnavailable)
			return
		}

		fmt.Fprintln(w, "ok")
	})

	return mux
}
