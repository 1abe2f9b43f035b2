package gateway

import "testing"

func TestAMethodAmongAnActionsArgumentsDodgesNoRoute(t *testing.T) {
	const action = "/.well-known/didwba/actions/send"

	r := newRig(t, reservingDelete, withAgent(func(c *agentSetup) {
		c.File = []byte(`{"openapi": "3.1.0", "info": {"title": "Parcels"}, "paths": {"/parcels": {"post": {
			"operationId": "send",
			"requestBody": {"content": {"application/json": {"schema": {"properties": {"_method": {"type": "string"}}}}}}
		}}}}`)
	}))

	r.call(r.guest, "POST", action, `{"_method":"DELETE"}`, 403, "")
	r.call(r.guest, "POST", action, `{"_method":"PUT"}`, 200, "")
	r.equal("the first body to arrive", (<-r.arrivals).body, `{"_method":"PUT"}`)
}
