package main

import (
	"fmt"
	"net/http"
	"runtime"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
)

// Ten times the input may cost ten times as much. The limit is a fifth higher, to allow for noise
// and for maps and slices that grow in steps.
const (
	growthTarget = "about 10 times or less"
	growthLimit  = 12
)

// growthResult judges by how much ten times the input has multiplied time and memory.
func growthResult(timeRatio, memoryRatio float64, detail string) result {
	return result{
		target:   growthTarget,
		measured: fmt.Sprintf("time %.1f, memory %.1f times", timeRatio, memoryRatio),
		holds:    max(timeRatio, memoryRatio) <= growthLimit,
		detail:   detail,
	}
}

// compareTenfold compares the workloads for size and for ten times size. Memory is what they allocate.
func (l *lab) compareTenfold(size int, ofSize func(size int) workload) result {
	large, small := l.compare(ofSize(10*size), ofSize(size))
	detail := fmt.Sprintf("%s against %s", large, small)

	return growthResult(large.ratioTo(small), large.bytes.ratioTo(small.bytes), detail)
}

func scaleBodyRow(lab *lab) result {
	site := lab.newSite()
	alice := site.newCaller()
	server := site.newMiddleware(verifier.Config{})

	return lab.compareTenfold(100, func(size int) workload {
		body := kibibytes(size)

		return server.workload(http.StatusOK, 10_000/size, func() *http.Request { return alice.signedRequest(body) })
	})
}

func scaleDocumentRow(lab *lab) result {
	identity := must(did.Create(did.Template{Location: "agents.test/alice"}))

	newMethod := func() did.Method {
		return must(did.NewCredential(identity.Document.ID(), "request")).Method()
	}

	return lab.compareTenfold(100, func(keys int) workload {
		revision := did.Revision{Authentication: generate(keys, newMethod)}
		text := must(identity.Document.Revise(revision, identity.Binding)).JSON()

		return sequential(1000/keys, func() { must(did.ParseDocument(text)) })
	})
}

func scalePolicyRow(lab *lab) result {
	return lab.compareTenfold(1000, func(size int) workload {
		file := policyFile(size)

		return sequential(10_000/size, func() { must(policy.New(policy.Config{File: file})) })
	})
}

func scaleDecisionRow(lab *lab) result {
	return lab.compareTenfold(1000, lab.newSite().tokenPosts)
}

// scaleCallersRow has one long round, and its memory is what the cache keeps.
func scaleCallersRow(lab *lab) result {
	const few = 1000
	const many = 10 * few

	site := lab.newSite()
	callers := site.newCallers(many)

	fillCache := func(count int) (seconds, bytes float64) {
		cache := site.newResolver()
		defer runtime.KeepAlive(cache)

		bytes = retainedBytes(func() {
			start := time.Now()
			resolveAll(cache, callers[:count])
			seconds = time.Since(start).Seconds()
		})

		return seconds, bytes
	}

	fewSeconds, fewBytes := fillCache(few)
	manySeconds, manyBytes := fillCache(many)
	detail := fmt.Sprintf("%s and %.1f KiB a caller; one round", formatSeconds(manySeconds/many), manyBytes/many/1024)

	return growthResult(manySeconds/fewSeconds, manyBytes/fewBytes, detail)
}

func scaleDaemonRow(lab *lab) result {
	withMany := lab.daemonSignatures(lab.startDaemon(100), 1)
	withFew := lab.daemonSignatures(lab.startDaemon(10), 1)

	many, few := lab.compare(withMany, withFew)
	ratio := many.ratioTo(few)

	return result{
		target:   growthTarget,
		measured: fmt.Sprintf("time %.1f times", ratio),
		holds:    ratio <= growthLimit,
		detail:   fmt.Sprintf("%s against %s", many, few),
	}
}
