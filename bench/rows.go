package main

// A row is one comparison, and one line of the table.
type row struct {
	name        string
	description string
	run         func(*lab) result
}

// A result is what a row found.
type result struct {
	target   string
	measured string
	// holds says that the measurement meets the target.
	holds bool
	// detail gives the figures behind the measured ratio.
	detail string
}

// allRows returns the rows in the order of the table.
func allRows() []row {
	var rows []row

	add := func(name string, run func(*lab) result, description string) {
		rows = append(rows, row{name: name, description: description, run: run})
	}

	add("verify", verifyRow, "`Middleware`, document at hand, POST of 1 KiB")
	add("nonces", noncesRow, "the same with a million live nonces")
	add("dids", didsRow, "the same over 10,000 cached DIDs")
	add("cores", coresRow, "two cores against one")
	add("token", tokenRow, "a bearer token, with key and policy checked")
	add("refuse", refuseRow, "refusing a malformed, stale or wrong-origin request")
	add("cold", coldRow, "first request from an unknown DID")

	add("sign", signRow, "signing in process")
	add("daemon", daemonRow(1), "signing through the daemon, audit log on: one client")
	add("daemon-busy", daemonRow(8), "the same, with eight clients at once")
	add("process", processRow, "`didwba sign` as a whole process")

	add("gateway-tokens", gatewayTokensRow, "gateway with tokens")
	add("gateway-redis", gatewayRedisRow, "gateway with signatures and Redis")

	add("scale-body", scaleBodyRow, "a body of 1,000 KiB against 100 KiB")
	add("scale-document", scaleDocumentRow, "reading a document of 1,000 keys against 100")
	add("scale-policy", scalePolicyRow, "loading a policy of 10,000 DIDs and routes against 1,000")
	add("scale-decision", scaleDecisionRow, "a request under those two policies")
	add("scale-callers", scaleCallersRow, "resolving 10,000 callers against 1,000")
	add("scale-daemon", scaleDaemonRow, "signing with 100 identities in the daemon against 10")

	add("bodies", bodiesRow, "200 signed bodies of 10 MiB at once, at the gateway")

	return rows
}
