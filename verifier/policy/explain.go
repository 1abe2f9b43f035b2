package policy

// An Outcome is what becomes of a request.
type Outcome string

// The outcomes.
const (
	// OutcomeOpen passes the request on with no caller, signed or not.
	OutcomeOpen  Outcome = "open"
	OutcomeAllow Outcome = "allow"
	OutcomeDeny  Outcome = "deny"
)

// A Decision is an outcome with its grounds.
type Decision struct {
	Outcome Outcome `json:"outcome"`
	// Level is the caller's, if it has one and the request is not open.
	Level string `json:"level,omitempty"`
	// Rules are those that matched: the caller's first, then the routes.
	Rules []Rule `json:"rules"`
	// Quotas are what an allowed request spends.
	Quotas []Quota `json:"quotas"`
	Reason string  `json:"reason"`
}

// A Kind is the part of a policy that a rule is from.
type Kind string

// The kinds of rule.
const (
	KindDeny  Kind = "deny"
	KindLevel Kind = "level"
	KindRoute Kind = "route"
)

// A Rule is one pattern or route of a policy.
type Rule struct {
	Kind Kind `json:"kind"`
	// Text is a pattern as written, or a route's methods and path.
	Text string `json:"text"`
	// Level is what a pattern gives or a route needs. An open route has none.
	Level string `json:"level,omitempty"`
	// Line is the line in the file, or 0 for a pattern of [Config.Allow].
	Line int `json:"line,omitempty"`
}

// A Quota is a [verifier.Quota] in words.
type Quota struct {
	// Pool names the callers who share the quota. If empty, the DID has it to itself.
	Pool string `json:"pool,omitempty"`
	Rate string `json:"rate"`
}
