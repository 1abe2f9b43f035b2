package main

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/didwba/didwba/signer"
)

const (
	largeUploads    = 200
	largeBodyKiB    = 10 << 10
	memoryTargetMiB = 1024

	// probeInterval is the pause between two small requests, and between two readings of the gateway's memory.
	probeInterval = 100 * time.Millisecond
)

// bodiesRow has every upload stop one byte short of its end, which is the worst case for memory.
//
// Each upload has a caller of its own, since a single caller is given only a part of the memory.
// The gateway lets the others wait, gives them the place of uploads that have stalled, and in the
// end refuses those that are left. Small requests must pass during all of that.
func bodiesRow(lab *lab) result {
	site := lab.newSite()
	gateway := site.startGateway()
	alice := site.newCaller()
	uploads := prepareUploads(gateway)

	// The gateway closes a connection whose first request is late, so each is opened just before its use.
	conns := generate(largeUploads, func() connection { return lab.dial(gateway.address) })

	// A write returns once the gateway has taken the body, or has refused it and cut it off.
	var writers sync.WaitGroup
	for i, upload := range uploads {
		lab.cleanup(func() { conns[i].Close() })
		writers.Go(func() { _ = conns[i].write(upload.head, upload.body[:len(upload.body)-1]) })
	}

	allWritten := make(chan struct{})
	go func() {
		writers.Wait()
		close(allWritten)
	}()

	peakMiB, smallRequests := probeUntil(allWritten, gateway, alice)

	passed := finishUploads(uploads, conns)
	peakMiB = max(peakMiB, gateway.readMetrics().residentMiB())

	// The memory must be free again afterwards.
	conn := lab.dial(gateway.address)
	defer conn.Close()
	alice.signedPost(kibibytes(largeBodyKiB)).mustPass(conn)

	detail := fmt.Sprintf("%d passed and the rest were refused; all %d small requests passed while they stalled",
		passed, smallRequests)

	return result{
		target:   "< 1 GiB; small requests pass",
		measured: fmt.Sprintf("%.0f MiB", peakMiB),
		holds:    peakMiB < memoryTargetMiB,
		detail:   detail,
	}
}

// prepareUploads signs one large post for each of many new callers. Each caller first sends a small
// request, so that no upload is refused while the gateway fetches documents.
func prepareUploads(gateway *gateway) []post {
	body := kibibytes(largeBodyKiB)
	digest := signer.Digest(body)
	callers := gateway.newCallers(largeUploads)

	conn := gateway.dial(gateway.address)
	defer conn.Close()

	var uploads []post

	for _, caller := range callers {
		caller.signedPost(nil).mustPass(conn)
		uploads = append(uploads, newPost(ordersTarget, caller.sign(digest), body, caller.id.String()))
	}

	return uploads
}

// probeUntil sends small requests, which must pass, and watches the gateway's memory until done is closed.
func probeUntil(done <-chan struct{}, gateway *gateway, caller caller) (peakMiB float64, requests int) {
	conn := gateway.dial(gateway.address)
	defer conn.Close()

	for {
		caller.signedPost(kibibytes(1)).mustPass(conn)
		requests++
		peakMiB = max(peakMiB, gateway.readMetrics().residentMiB())

		select {
		case <-done:
			return peakMiB, requests
		case <-time.After(probeInterval):
		}
	}
}

// finishUploads sends the last byte of each upload, and returns how many reached the service.
func finishUploads(uploads []post, conns []connection) (passed int) {
	for i, upload := range uploads {
		got, err := conns[i].exchange(upload.body[len(upload.body)-1:])

		switch {
		case err != nil:
			// The gateway has closed the connection of a refused upload.
		case upload.reachedService(got):
			passed++
		case got.status == http.StatusServiceUnavailable, got.status == http.StatusRequestTimeout:
			// The upload got no memory, or lost it by stalling while others waited.
		default:
			failf("an upload got %d %s", got.status, got.body)
		}
	}

	return passed
}
