package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// batchSize is the usual number of operations in a round. It makes a round last some
// milliseconds, which is short enough that few rounds are disturbed.
const batchSize = 200

// A workload is one of the things that a row compares. A call prepares one round, and is not
// timed. It returns the number of operations in the round, and the work to time.
type workload func() (operations int, work func())

// sequential returns a workload that repeats an operation, with nothing to prepare.
func sequential(operations int, operation func()) workload {
	return func() (int, func()) {
		return operations, func() {
			for range operations {
				operation()
			}
		}
	}
}

// concurrent is [sequential] with several workers, who divide the operations between them.
func concurrent(workers, operations int, operation func(worker int)) workload {
	return func() (int, func()) {
		return operations, func() {
			inParallel(workers, operations, func(worker, _ int) { operation(worker) })
		}
	}
}

// A series has one value for each round.
type series []float64

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))

	return sorted[len(sorted)/2]
}

// ratioTo returns the median of the rounds' own ratios, which cancels slow changes of the machine.
func (s series) ratioTo(other series) float64 {
	ratios := make(series, len(s))
	for i := range s {
		ratios[i] = s[i] / other[i]
	}

	return ratios.median()
}

// A cost is what one operation of a workload takes. Allocations are those of this process.
type cost struct {
	seconds     series
	allocations series
	bytes       series
}

// ratioTo compares the times.
func (c cost) ratioTo(other cost) float64 { return c.seconds.ratioTo(other.seconds) }

// rate returns the operations a second.
func (c cost) rate() string { return fmt.Sprintf("%.0f/s", 1/c.seconds.median()) }

// String returns the time of one operation.
func (c cost) String() string { return formatSeconds(c.seconds.median()) }

func formatSeconds(seconds float64) string {
	switch {
	case seconds >= 1e-3:
		return fmt.Sprintf("%.2f ms", seconds*1e3)
	case seconds >= 1e-4:
		return fmt.Sprintf("%.0f µs", seconds*1e6)
	default:
		return fmt.Sprintf("%.1f µs", seconds*1e6)
	}
}

// compare is [lab.compareAll] for two workloads.
func (l *lab) compare(first, second workload) (cost, cost) {
	costs := l.compareAll(first, second)

	return costs[0], costs[1]
}

// compareAll runs the workloads in turn, after one round to warm up. Each round starts with the
// next workload, so that none always follows the same other.
func (l *lab) compareAll(workloads ...workload) []cost {
	costs := make([]cost, len(workloads))

	for round := range l.rounds + 1 {
		for turn := range workloads {
			check(l.ctx.Err())

			i := (round + turn) % len(workloads)
			seconds, allocations, bytes := measureRound(workloads[i])
			if round == 0 {
				continue
			}

			costs[i].seconds = append(costs[i].seconds, seconds)
			costs[i].allocations = append(costs[i].allocations, allocations)
			costs[i].bytes = append(costs[i].bytes, bytes)
		}
	}

	return costs
}

// measureRound runs one round, and returns what each of its operations took.
func measureRound(prepare workload) (seconds, allocations, bytes float64) {
	operations, work := prepare()

	var before, after runtime.MemStats

	runtime.ReadMemStats(&before)
	start := time.Now()
	work()
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)

	count := float64(operations)
	seconds = elapsed.Seconds() / count
	allocations = float64(after.Mallocs-before.Mallocs) / count
	bytes = float64(after.TotalAlloc-before.TotalAlloc) / count

	return seconds, allocations, bytes
}

// inParallel calls operation for each i below operations. Whichever worker is free takes the next i.
func inParallel(workers, operations int, operation func(worker, i int)) {
	var taken atomic.Int64

	work := func(worker int) {
		for {
			i := int(taken.Add(1)) - 1
			if i >= operations {
				return
			}

			operation(worker, i)
		}
	}

	var group errgroup.Group
	for worker := range workers {
		group.Go(func() error {
			return catchFailure(func() { work(worker) })
		})
	}

	check(group.Wait())
}

// retainedBytes returns by how much work makes the live heap grow.
func retainedBytes(work func()) float64 {
	before := liveHeap()
	work()

	return liveHeap() - before
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // the second one empties each sync.Pool

	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)

	return float64(stats.HeapAlloc)
}

// generate returns the results of n calls to next.
func generate[T any](n int, next func() T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = next()
	}

	return all
}

func pickRandom[T any](from []T) T {
	return from[rand.IntN(len(from))] //nolint:gosec // it only spreads load
}
