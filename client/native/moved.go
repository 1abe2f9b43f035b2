package native

import nativeprotocol "github.com/didwba/didwba/protocol/native"

// These types are defined in protocol/native.
type (
	Query   = nativeprotocol.Query
	Preview = nativeprotocol.Preview
	State   = nativeprotocol.State
)
