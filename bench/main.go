// Command bench times didwba against the floors and rivals of docs/performance.md,
// and prints that page's tables. Run it in the module's folder:
//
//	go run ./bench                # every comparison
//	go run ./bench -rows gateway  # those whose names match
//	go run ./bench -soak 10m      # the gateway under changing callers
//
// It talks only to servers that it starts itself, on loopback. A row whose outside
// program is absent says so. Timings vary, so only a wrong answer fails a run.
//
// To read it, start with the list in rows.go. Each row is a function that sets up two or more
// workloads in a [lab], and has [lab.compare] time them.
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

// options are the command's flags.
type options struct {
	rows    *regexp.Regexp
	rounds  int
	soak    time.Duration
	binary  string
	profile string
}

func main() {
	opts := options{rows: regexp.MustCompile("")}
	flag.TextVar(opts.rows, "rows", opts.rows, "run the rows whose names match `REGEXP`")
	flag.IntVar(&opts.rounds, "rounds", 41, "take the median of `N` rounds")
	flag.DurationVar(&opts.soak, "soak", 0, "in place of the rows, load the gateway for `DURATION`")
	flag.StringVar(&opts.binary, "didwba", "", "use the didwba at `PATH`, and build none")
	flag.StringVar(&opts.profile, "cpuprofile", "", "write this process's CPU profile to `FILE`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, opts)
	stop()

	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, opts options) error {
	rows, err := pickRows(opts)
	if err != nil {
		return err
	}

	binary, removeBinary, err := locateBinary(opts.binary)
	if err != nil {
		return err
	}
	defer removeBinary()
	opts.binary = binary

	if opts.profile != "" {
		file, err := os.Create(opts.profile)
		if err != nil {
			return err
		}
		defer file.Close()

		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	loadBefore := loadAverage()

	if opts.soak > 0 {
		err = inLab(ctx, opts, func(lab *lab) { soak(lab, out) })
	} else {
		err = printTable(ctx, out, opts, rows)
	}
	if err != nil {
		return err
	}

	fmt.Fprintf(out, "\n%s, %d cores, %s on %s/%s. Load average %s before, %s after.\n",
		processorName(), runtime.NumCPU(), runtime.Version(), runtime.GOOS, runtime.GOARCH, loadBefore, loadAverage())

	return nil
}

func pickRows(opts options) ([]row, error) {
	var picked []row
	var names []string

	for _, row := range allRows() {
		names = append(names, row.name)

		if opts.rows.MatchString(row.name) {
			picked = append(picked, row)
		}
	}

	if len(picked) == 0 || opts.rounds < 1 {
		return nil, fmt.Errorf("-rounds must be positive, and -rows must match one of: %s", strings.Join(names, " "))
	}

	return picked, nil
}

// locateBinary returns the path of the didwba that was given. If none was, it returns a temporary
// path at which [lab.didwba] will build one.
func locateBinary(given string) (path string, remove func(), _ error) {
	if given != "" {
		path, err := exec.LookPath(given)

		return path, func() {}, err
	}

	dir, err := os.MkdirTemp("", "dwb")
	if err != nil {
		return "", nil, err
	}

	return filepath.Join(dir, "didwba"), func() { os.RemoveAll(dir) }, nil
}

func printTable(ctx context.Context, out io.Writer, opts options, rows []row) error {
	fmt.Fprintln(out, "| Row | Path | Target | Measured | Holds | Behind the ratio |")
	fmt.Fprintln(out, "|---|---|---|---|---|---|")

	for _, row := range rows {
		var got result
		err := inLab(ctx, opts, func(lab *lab) { got = row.run(lab) })

		var verdict string

		switch {
		case errors.Is(err, errNeeded):
			verdict = "not run"
			got.detail = err.Error()
		case err != nil:
			return fmt.Errorf("row %s: %w", row.name, err)
		case got.holds:
			verdict = "yes"
		default:
			verdict = "**no**"
		}

		fmt.Fprintf(out, "| %s | %s | %s | %s | %s | %s |\n",
			row.name, row.description, got.target, got.measured, verdict, got.detail)
	}

	return nil
}

func processorName() string { return procField("cpuinfo", `model name\s*: (.*)`) }

func loadAverage() string { return procField("loadavg", `(\S+)`) }

// procField returns the first group of a pattern in one of Linux's /proc files.
func procField(name, pattern string) string {
	text, _ := os.ReadFile("/proc/" + name) // other systems have none

	match := regexp.MustCompile(pattern).FindSubmatch(text)
	if match == nil {
		return "unknown"
	}

	return string(match[1])
}
