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

// Ten times the input may cost ten times as much. The fifth more allows for
// noise, and for maps and slices that grow in steps.
const linear = 12

func growth(time, memory float64, detail string) result {
	return result{"about 10 times or less", fmt.Sprintf("time %.1f, memory %.1f times", time, memory), max(time, memory) <= linear, detail}
}

// tenfold compares the sides for n and for ten times n. Memory is what they allocate.
func (l *lab) tenfold(n int, at func(n int) side) result {
	c := l.compare(at(10*n), at(n))
	return growth(c[0].over(c[1]), c[0].bytes.over(c[1].bytes), fmt.Sprintf("%s against %s", c[0], c[1]))
}

func scaleBodyRow(l *lab) result {
	s := l.newSite()
	alice, server := s.caller(), s.server(verifier.Config{})
	return l.tenfold(100, func(n int) side {
		body := kibibytes(n)
		return server.answering(http.StatusOK, 10_000/n, func() *http.Request { return alice.signed(body) })
	})
}

func scaleDocumentRow(l *lab) result {
	identity := must(did.Create(did.Template{Location: "agents.test/alice"}))
	return l.tenfold(100, func(n int) side {
		keys := repeat(n, func() did.Method { return must(did.NewCredential(identity.Document.ID(), "request")).Method() })
		text := must(identity.Document.Revise(did.Revision{Authentication: keys}, identity.Binding)).JSON()
		return each(1000/n, func() { must(did.ParseDocument(text)) })
	})
}

func scalePolicyRow(l *lab) result {
	return l.tenfold(1000, func(n int) side {
		file := policyFile(n)
		return each(10_000/n, func() { must(policy.New(policy.Config{File: file})) })
	})
}

func scaleDecisionRow(l *lab) result { return l.tenfold(1000, l.newSite().bearing) }

// scaleCallersRow has one long round, and its memory is what the cache keeps.
func scaleCallersRow(l *lab) result {
	s := l.newSite()
	callers := s.callers(10_000)
	fill := func(n int) (seconds, bytes float64) {
		r := s.resolver()
		defer runtime.KeepAlive(r)
		bytes = retained(func() {
			start := time.Now()
			resolveAll(r, callers[:n])
			seconds = time.Since(start).Seconds()
		})
		return seconds, bytes
	}
	fewSeconds, fewBytes := fill(1000)
	seconds, bytes := fill(10_000)
	return growth(seconds/fewSeconds, bytes/fewBytes, fmt.Sprintf("%s and %.1f KiB a caller; one round", duration(seconds/10_000), bytes/10_000/1024))
}

func scaleDaemonRow(l *lab) result {
	c := l.compare(l.signingThrough(l.daemon(100), 1), l.signingThrough(l.daemon(10), 1))
	ratio := c[0].over(c[1])
	return result{"about 10 times or less", fmt.Sprintf("time %.1f times", ratio), ratio <= linear, fmt.Sprintf("%s against %s", c[0], c[1])}
}
