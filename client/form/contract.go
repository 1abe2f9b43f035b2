package form

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/didwba/didwba/client/form/internal/htmlform"
	"github.com/didwba/didwba/client/form/internal/weburl"
)

// A Header has the members that every result starts with.
type Header struct {
	// Protocol is http-form-bridge.
	Protocol        string `json:"protocol"`
	ProtocolVersion string `json:"protocol_version"`
	// Kind is inferred_contract, request_preview or attempt_receipt.
	Kind string `json:"kind"`
}

func newHeader(kind string) Header {
	return Header{Protocol: "http-form-bridge", ProtocolVersion: "0.1-draft", Kind: kind}
}

// timestamp returns the present time as results and stored files show it.
func timestamp() time.Time {
	return time.Now().UTC().Truncate(time.Millisecond)
}

// The values of [Contract.Rail].
const (
	// RailStandardHTML means that at least one operation can be sent.
	RailStandardHTML = "standard_html"
	// RailUnsupported means that none can. [Contract.Refusals] then has at least one reason.
	RailUnsupported = "unsupported"
)

// A Contract is what a page offers, as far as its markup shows. Its names and labels are the site's, and untrusted.
type Contract struct {
	Header
	ID string `json:"contract_id"`
	// Rail is [RailStandardHTML] or [RailUnsupported].
	Rail string `json:"rail"`
	// AutomationCeiling is the most that the bridge will do with the page: approved_dispatch, or only inspect.
	AutomationCeiling string `json:"automation_ceiling"`
	// Target has the page's URL before and after redirects. Paths and queries are replaced by digests.
	Target struct {
		RequestedURL string `json:"requested_url"`
		FinalURL     string `json:"final_url"`
		Origin       string `json:"canonical_origin"`
	} `json:"target"`
	ObservedAt time.Time `json:"observed_at"`
	Assurance  Assurance `json:"assurance"`
	// Evidence has the response that the page came in.
	Evidence     []*Response `json:"evidence"`
	Fingerprints struct {
		// Source is the digest of the page. Its key is new for each contract.
		Source string `json:"source_fingerprint_digest"`
	} `json:"fingerprints"`
	Operations []Operation `json:"operations"`
	// Refusals has the first problem with each code among the operations, or says why there is no operation.
	Refusals []*Problem `json:"refusals"`
}

// Assurance says how well each aspect of a form is known: verified, direct, heuristic, conflicted or unknown.
type Assurance struct {
	OriginAuthenticity string `json:"origin_authenticity"`
	// Transport is verified with HTTPS, and conflicted without.
	Transport string `json:"transport"`
	// InputCompleteness is heuristic if the page has scripts, which could change what a browser sends.
	InputCompleteness    string `json:"input_completeness"`
	SemanticEffect       string `json:"semantic_effect"`
	AuthSubject          string `json:"auth_subject"`
	Freshness            string `json:"freshness"`
	RetrySafety          string `json:"retry_safety"`
	OutcomeVerifiability string `json:"outcome_verifiability"`
}

func newAssurance(loaded *page) Assurance {
	assurance := Assurance{
		OriginAuthenticity:   "direct",
		Transport:            "verified",
		InputCompleteness:    "direct",
		SemanticEffect:       "unknown",
		AuthSubject:          "unknown",
		Freshness:            "direct",
		RetrySafety:          "unknown",
		OutcomeVerifiability: "unknown",
	}

	if loaded.url.Origin.Scheme != "https" {
		assurance.Transport = "conflicted"
	}
	if loaded.forms.Scripted {
		assurance.InputCompleteness = "heuristic"
	}

	return assurance
}

// An Operation is a form with one of its submit buttons.
type Operation struct {
	// ID gives the operation's place on the page, as in action_2_1 for the first button of the second form.
	ID string `json:"operation_id"`
	// Label is the button's name.
	Label   string  `json:"label"`
	Method  string  `json:"method"`
	Enctype string  `json:"enctype"`
	Fields  []Field `json:"fields"`
	// NoValidate is true if the page switches off the checks of the fields' constraints.
	NoValidate bool `json:"validation_bypassed"`
	// Executable is true if the operation can be sent. Otherwise Refusal says why not.
	Executable bool     `json:"executable"`
	Refusal    *Problem `json:"refusal,omitempty"`
}

// A Field is a control, or a group of radio buttons, that a user could edit.
// [Submission.Input] states its value under its Name or its ID.
type Field struct {
	ID string `json:"field_id"`
	// Name is the name under which the value is sent. Several fields may share one.
	Name  string `json:"wire_name"`
	Label string `json:"label"`
	// GroupLabel is the legend of the fieldset around the control.
	GroupLabel string `json:"group_label,omitempty"`
	// Kind is input, textarea, checkbox, radio, select-one or select-multiple.
	Kind string `json:"kind"`
	// Type is the type of an input element, such as email, or else the tag's name.
	Type     string `json:"html_type"`
	Required bool   `json:"required"`
	// Secret is true for a password or the like, which should not be shown as it is typed.
	Secret      bool        `json:"secret,omitempty"`
	Constraints Constraints `json:"constraints"`
	Options     []Option    `json:"options,omitempty"`
}

// Constraints are the HTML attributes of these names that apply to a field. An absent one is nil.
type Constraints struct {
	MinLength *int     `json:"min_length,omitempty"`
	MaxLength *int     `json:"max_length,omitempty"`
	Min       *float64 `json:"min,omitempty"`
	Max       *float64 `json:"max,omitempty"`
	Step      *float64 `json:"step,omitempty"`
}

// An Option is one choice of a field. [Submission.Input] names it by its ID, its Label or its value.
type Option struct {
	ID    string `json:"option_id"`
	Label string `json:"label"`
	// GroupLabel is the label of the optgroup around the option.
	GroupLabel string `json:"group_label,omitempty"`
	Disabled   bool   `json:"disabled"`
}

// newContract describes the page that a request for requestedURL led to.
func newContract(requestedURL weburl.URL, loaded *page) *Contract {
	key := newDigestKey()
	evidence := newResponse(key, loaded.url, loaded.response)

	contract := &Contract{
		Header:            newHeader("inferred_contract"),
		ID:                "contract_" + rand.Text(),
		Rail:              RailUnsupported,
		AutomationCeiling: "inspect",
		ObservedAt:        timestamp(),
		Assurance:         newAssurance(loaded),
		Evidence:          []*Response{evidence},
		Operations:        []Operation{},
		Refusals:          []*Problem{},
	}
	contract.Target.RequestedURL = key.redact(requestedURL)
	contract.Target.FinalURL = key.redact(loaded.url)
	contract.Target.Origin = requestedURL.Origin.String()
	contract.Fingerprints.Source = evidence.BodyDigest

	for _, parsed := range loaded.forms.Operations {
		operation := newOperation(parsed)
		contract.Operations = append(contract.Operations, operation)

		if operation.Executable {
			contract.Rail = RailStandardHTML
			contract.AutomationCeiling = "approved_dispatch"
		} else {
			contract.addRefusal(operation.Refusal)
		}
	}

	if len(contract.Operations) == 0 {
		contract.addRefusal(problemf(CodeNotFound, "the page has no form"))
		if loaded.forms.Scripted {
			contract.addRefusal(problemf(CodeScriptDependent, "a script may make the page's forms"))
		}
	}

	return contract
}

// addRefusal lists a refusal, unless one with its code is listed already.
func (c *Contract) addRefusal(refusal *Problem) {
	listed := slices.ContainsFunc(c.Refusals, func(other *Problem) bool { return other.Code == refusal.Code })
	if !listed {
		c.Refusals = append(c.Refusals, refusal)
	}
}

func newOperation(parsed *htmlform.Operation) Operation {
	operation := Operation{
		ID:         parsed.ID,
		Label:      parsed.Label,
		Method:     parsed.Method,
		Enctype:    parsed.Enctype,
		Fields:     make([]Field, len(parsed.Fields)),
		NoValidate: parsed.NoValidate,
		Executable: parsed.Refusal == nil,
	}

	for i, field := range parsed.Fields {
		operation.Fields[i] = newField(field)
	}
	if parsed.Refusal != nil {
		operation.Refusal = problemOf(parsed.Refusal)
	}

	return operation
}

func newField(parsed *htmlform.Field) Field {
	field := Field{
		ID:         parsed.ID,
		Name:       parsed.Name,
		Label:      parsed.Label,
		GroupLabel: parsed.GroupLabel,
		Kind:       parsed.Kind,
		Type:       parsed.Type,
		Required:   parsed.Required,
		Secret:     parsed.Secret,
		Constraints: Constraints{
			MinLength: parsed.MinLength,
			MaxLength: parsed.MaxLength,
			Min:       parsed.Min,
			Max:       parsed.Max,
			Step:      parsed.Step,
		},
	}

	for _, option := range parsed.Options {
		field.Options = append(field.Options, Option{
			ID:         option.ID,
			Label:      option.Label,
			GroupLabel: option.GroupLabel,
			Disabled:   option.Disabled,
		})
	}

	return field
}
