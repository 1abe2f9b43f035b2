package form

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/didwba/didwba/client/form/internal/htmlform"
	"github.com/didwba/didwba/client/form/internal/weburl"
)

// A Header opens every result.
type Header struct {
	Protocol        string `json:"protocol"`
	ProtocolVersion string `json:"protocol_version"`
	Kind            string `json:"kind"`
}

func newHeader(kind string) Header { return Header{"http-form-bridge", "0.1-draft", kind} }

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// A Contract is what a page's markup says that it offers. Its text is the site's.
type Contract struct {
	Header
	ID string `json:"contract_id"`
	// Rail is standard_html, or unsupported if no operation can be sent.
	Rail              string `json:"rail"`
	AutomationCeiling string `json:"automation_ceiling"`
	Target            struct {
		RequestedURL string `json:"requested_url"`
		FinalURL     string `json:"final_url"`
		Origin       string `json:"canonical_origin"`
	} `json:"target"`
	ObservedAt   time.Time   `json:"observed_at"`
	Assurance    Assurance   `json:"assurance"`
	Evidence     []*Response `json:"evidence"`
	Fingerprints struct {
		Source string `json:"source_fingerprint_digest"`
	} `json:"fingerprints"`
	Operations []Operation `json:"operations"`
	// Refusals has the first problem of each kind.
	Refusals []*Problem `json:"refusals"`
}

// Assurance says how each thing is known: verified, direct, heuristic, conflicted or unknown.
type Assurance struct {
	OriginAuthenticity   string `json:"origin_authenticity"`
	Transport            string `json:"transport"`
	InputCompleteness    string `json:"input_completeness"`
	SemanticEffect       string `json:"semantic_effect"`
	AuthSubject          string `json:"auth_subject"`
	Freshness            string `json:"freshness"`
	RetrySafety          string `json:"retry_safety"`
	OutcomeVerifiability string `json:"outcome_verifiability"`
}

func (p *page) assurance() Assurance {
	a := Assurance{"direct", "verified", "direct", "unknown", "unknown", "direct", "unknown", "unknown"}
	if p.url.Origin.Scheme != "https" {
		a.Transport = "conflicted"
	}
	if p.Scripted {
		a.InputCompleteness = "heuristic"
	}
	return a
}

// An Operation is a form with one of its submit buttons.
type Operation struct {
	ID         string   `json:"operation_id"`
	Label      string   `json:"label"`
	Method     string   `json:"method"`
	Enctype    string   `json:"enctype"`
	Fields     []Field  `json:"fields"`
	NoValidate bool     `json:"validation_bypassed"`
	Executable bool     `json:"executable"`
	Refusal    *Problem `json:"refusal,omitempty"`
}

// A Field is a control that a user could edit. The input states it by Name or by ID.
type Field struct {
	ID         string `json:"field_id"`
	Name       string `json:"wire_name"`
	Label      string `json:"label"`
	GroupLabel string `json:"group_label,omitempty"`
	// Kind is input, textarea, checkbox, radio, select-one or select-multiple.
	Kind        string      `json:"kind"`
	Type        string      `json:"html_type"`
	Required    bool        `json:"required"`
	Secret      bool        `json:"secret,omitempty"`
	Constraints Constraints `json:"constraints"`
	Options     []Option    `json:"options,omitempty"`
}

// Constraints are a field's attributes of those names. An absent one is nil.
type Constraints struct {
	MinLength *int     `json:"min_length,omitempty"`
	MaxLength *int     `json:"max_length,omitempty"`
	Min       *float64 `json:"min,omitempty"`
	Max       *float64 `json:"max,omitempty"`
	Step      *float64 `json:"step,omitempty"`
}

// An Option is a choice. The input states it by ID, by Label or by its value.
type Option struct {
	ID         string `json:"option_id"`
	Label      string `json:"label"`
	GroupLabel string `json:"group_label,omitempty"`
	Disabled   bool   `json:"disabled"`
}

func newContract(typed weburl.URL, p *page) *Contract {
	k := key(rand.Text())
	c := &Contract{
		Header: newHeader("inferred_contract"), ID: "contract_" + rand.Text(), Rail: "unsupported", AutomationCeiling: "inspect",
		ObservedAt: now(), Assurance: p.assurance(), Operations: []Operation{}, Refusals: []*Problem{},
		Evidence: []*Response{newResponse(k, request{url: p.url}, p.response, true)},
	}
	c.Target.RequestedURL, c.Target.FinalURL, c.Target.Origin = k.redact(typed), k.redact(p.url), typed.Origin.String()
	c.Fingerprints.Source = c.Evidence[0].BodyDigest
	for _, o := range p.Operations {
		op := Operation{o.ID, o.Label, o.Method, o.Enctype, newFields(o.Fields), o.NoValidate, o.Refusal == nil, nil}
		if op.Executable {
			c.Rail, c.AutomationCeiling = "standard_html", "approved_dispatch"
		} else {
			op.Refusal = Code(o.Refusal.Code).Problem(o.Refusal.Reason)
			if !slices.ContainsFunc(c.Refusals, func(r *Problem) bool { return r.Code == op.Refusal.Code }) {
				c.Refusals = append(c.Refusals, op.Refusal)
			}
		}
		c.Operations = append(c.Operations, op)
	}
	if len(p.Operations) == 0 {
		if c.Refusals = append(c.Refusals, problem(CodeNotFound, "the page has no form")); p.Scripted {
			c.Refusals = append(c.Refusals, problem(CodeScriptDependent, "a script may make the page's forms"))
		}
	}
	return c
}

func newFields(of []*htmlform.Field) []Field {
	fields := make([]Field, len(of))
	for i, f := range of {
		fields[i] = Field{f.ID, f.Name, f.Label, f.GroupLabel, f.Kind, f.Type, f.Required, f.Secret, Constraints{f.MinLength, f.MaxLength, f.Min, f.Max, f.Step}, nil}
		for _, o := range f.Options {
			fields[i].Options = append(fields[i].Options, Option{o.ID, o.Label, o.GroupLabel, o.Disabled})
		}
	}
	return fields
}
