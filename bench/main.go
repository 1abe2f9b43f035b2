// Command bench times didwba against the floors and rivals of docs/performance.md,
// and prints that page's tables. Run it in the module's folder:
//
//	go run ./bench                # every comparison
//	go run ./bench -rows gateway  # those whose names match
//	go run ./bench -soak 10m      # the gateway under changing callers
//
// It talks only to servers that it starts itself, on loopback. A row whose outside
// program is absent says so. Timings vary, so only a wrong answer fails a run.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"
)

// A row is one comparison.
type row struct {
	name, path string
	run        func(*lab) result
}

// A result is a row's cells.
type result struct {
	target, figure string
	holds          bool
	detail         string
}

func rows() []row {
	return []row{
		{"verify", "`Middleware`, document at hand, POST of 1 KiB", verifyRow},
		{"nonces", "the same with a million live nonces", noncesRow},
		{"dids", "the same over 10,000 cached DIDs", didsRow},
		{"cores", "two cores against one", coresRow},
		{"token", "a bearer token, with key and policy checked", tokenRow},
		{"refuse", "refusing a malformed, stale or wrong-origin request", refuseRow},
		{"cold", "first request from an unknown DID", coldRow},
		{"sign", "signing in process", signRow},
		{"daemon", "signing through the daemon, audit log on: one client", daemonRow(1)},
		{"daemon-busy", "the same, with eight clients at once", daemonRow(8)},
		{"process", "`didwba sign` as a whole process", processRow},
		{"gateway-tokens", "gateway with tokens", gatewayTokensRow},
		{"gateway-redis", "gateway with signatures and Redis", gatewayRedisRow},
		{"scale-body", "a body of 1,000 KiB against 100 KiB", scaleBodyRow},
		{"scale-document", "reading a document of 1,000 keys against 100", scaleDocumentRow},
		{"scale-policy", "loading a policy of 10,000 DIDs and routes against 1,000", scalePolicyRow},
		{"scale-decision", "a request under those two policies", scaleDecisionRow},
		{"scale-callers", "resolving 10,000 callers against 1,000", scaleCallersRow},
		{"scale-daemon", "signing with 100 identities in the daemon against 10", scaleDaemonRow},
		{"bodies", "200 signed bodies of 10 MiB at once, at the gateway", bodiesRow},
	}
}

type options struct {
	rows    *regexp.Regexp
	rounds  int
	soak    time.Duration
	binary  string
	profile string
}

func main() {
	o := options{rows: regexp.MustCompile("")}
	flag.TextVar(o.rows, "rows", o.rows, "run the rows whose names match `REGEXP`")
	flag.IntVar(&o.rounds, "rounds", 41, "take the median of `N` rounds")
	flag.DurationVar(&o.soak, "soak", 0, "in place of the rows, load the gateway for `DURATION`")
	flag.StringVar(&o.binary, "didwba", "", "use the didwba at `PATH`, and build none")
	flag.StringVar(&o.profile, "cpuprofile", "", "write this process's CPU profile to `FILE`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, o options) error {
	var picked []row
	var names []string
	for _, r := range rows() {
		if names = append(names, r.name); o.rows.MatchString(r.name) {
			picked = append(picked, r)
		}
	}
	if picked == nil || o.rounds < 1 {
		return fmt.Errorf("-rounds must be positive, and -rows must match one of: %s", strings.Join(names, " "))
	}
	var err error
	if o.binary == "" {
		dir, err := os.MkdirTemp("", "dwb")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		o.binary = filepath.Join(dir, "didwba")
	} else if o.binary, err = exec.LookPath(o.binary); err != nil {
		return err
	}
	if o.profile != "" {
		file, err := os.Create(o.profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	before := loadAverage()
	if o.soak > 0 {
		if err := inLab(ctx, o, func(l *lab) { soak(l, out) }); err != nil {
			return err
		}
	} else if err := printTable(ctx, out, o, picked); err != nil {
		return err
	}
	fmt.Fprintf(out, "\n%s, %d cores, %s on %s/%s. Load average %s before, %s after.\n",
		processor(), runtime.NumCPU(), runtime.Version(), runtime.GOOS, runtime.GOARCH, before, loadAverage())
	return nil
}

func printTable(ctx context.Context, out io.Writer, o options, rows []row) error {
	fmt.Fprint(out, "| Row | Path | Target | Measured | Holds | Behind the ratio |\n|---|---|---|---|---|---|\n")
	for _, r := range rows {
		var got result
		err := inLab(ctx, o, func(l *lab) { got = r.run(l) })
		verdict := map[bool]string{true: "yes", false: "**no**"}[got.holds]
		if errors.Is(err, errAbsent) {
			verdict, got.detail = "not run", err.Error()
		} else if err != nil {
			return fmt.Errorf("row %s: %w", r.name, err)
		}
		fmt.Fprintf(out, "| %s | %s | %s | %s | %s | %s |\n", r.name, r.path, got.target, got.figure, verdict, got.detail)
	}
	return nil
}

func processor() string { return procField("cpuinfo", `model name\s*: (.*)`) }

func loadAverage() string { return procField("loadavg", `(\S+)`) }

// procField returns the first group of a pattern in one of Linux's /proc files.
func procField(name, pattern string) string {
	text, _ := os.ReadFile("/proc/" + name)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return "unknown"
}
