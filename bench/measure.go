package main

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A side is one of the things that a row compares. It prepares a round, untimed,
// and returns the work of that round and how many operations it has.
type side func() (ops int, work func())

// each is a side that repeats an operation, with nothing to prepare.
func each(ops int, op func()) side {
	return func() (int, func()) {
		return ops, func() {
			for range ops {
				op()
			}
		}
	}
}

// together is [each] with so many workers.
func together(workers, ops int, op func(worker int)) side {
	return func() (int, func()) {
		return ops, func() { share(workers, ops, func(worker, _ int) { op(worker) }) }
	}
}

// A series has one value for each round.
type series []float64

func (s series) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }

// over is the median of the rounds' own ratios, which cancels slow changes of the machine.
func (s series) over(other series) float64 {
	ratios := make(series, len(s))
	for i := range s {
		ratios[i] = s[i] / other[i]
	}
	return ratios.median()
}

// A cost is per operation. Allocations are those of this process.
type cost struct{ seconds, allocations, bytes series }

func (c cost) over(other cost) float64 { return c.seconds.over(other.seconds) }

func (c cost) rate() string { return fmt.Sprintf("%.0f/s", 1/c.seconds.median()) }

func (c cost) String() string { return duration(c.seconds.median()) }

func duration(seconds float64) string {
	switch {
	case seconds >= 1e-3:
		return fmt.Sprintf("%.2f ms", seconds*1e3)
	case seconds >= 1e-4:
		return fmt.Sprintf("%.0f µs", seconds*1e6)
	}
	return fmt.Sprintf("%.1f µs", seconds*1e6)
}

// compare runs the sides in turn, after one round to warm up. Each round starts
// with the next side, so that none always follows the same other.
func (l *lab) compare(sides ...side) []cost {
	costs := make([]cost, len(sides))
	for round := range l.rounds + 1 {
		for turn := range sides {
			check(l.ctx.Err())
			i := (round + turn) % len(sides)
			ops, work := sides[i]()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			start := time.Now()
			work()
			took := time.Since(start)
			runtime.ReadMemStats(&after)
			if c, n := &costs[i], float64(ops); round > 0 {
				c.seconds = append(c.seconds, took.Seconds()/n)
				c.allocations = append(c.allocations, float64(after.Mallocs-before.Mallocs)/n)
				c.bytes = append(c.bytes, float64(after.TotalAlloc-before.TotalAlloc)/n)
			}
		}
	}
	return costs
}

// share has so many workers take the operations from 0 to ops between them.
func share(workers, ops int, op func(worker, i int)) {
	var group errgroup.Group
	var next atomic.Int64
	for worker := range workers {
		group.Go(func() error {
			return catching(func() {
				for i := int(next.Add(1)) - 1; i < ops; i = int(next.Add(1)) - 1 {
					op(worker, i)
				}
			})
		})
	}
	check(group.Wait())
}

// retained returns how many bytes stay live from f.
func retained(f func()) float64 {
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // empties the pools too
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := live()
	f()
	return live() - before
}
