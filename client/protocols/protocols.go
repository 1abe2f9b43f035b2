// Package protocols lists every protocol that package client can speak. Give [All] to
// [client.New].
package protocols

import (
	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/a2a"
	"github.com/didwba/didwba/client/agentjson"
	"github.com/didwba/didwba/client/anp"
	"github.com/didwba/didwba/client/awas"
	"github.com/didwba/didwba/client/native"
)

// All returns the protocols in the order of preference: those that answer at once, and
// that say what an action does, come first.
func All() []client.Protocol {
	return []client.Protocol{
		native.Protocol{},
		anp.Protocol{},
		awas.New(),
		a2a.Protocol{},
		agentjson.Protocol{},
	}
}
