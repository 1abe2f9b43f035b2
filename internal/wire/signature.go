package wire

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/dunglas/httpsfv"
)

// AcceptSignature is what a verifier asks callers to sign.
const AcceptSignature = `sig1=("@method" "@target-uri" "@authority" "content-digest");created;expires;nonce;keyid`

const maxComponents = 64

// A Signature is one member of Signature-Input, with its value from the Signature header.
type Signature struct {
	Components []string
	Params     string // the whole member, serialised, which is the last line of the signature base
	KeyID      string
	Nonce      string
	Alg        string
	Created    int64 // in Unix seconds
	Expires    int64 // in Unix seconds
	HasExpires bool
	Value      []byte
}

// Covers reports whether the signature includes a component. Header names match in any letter case,
// and derived components exactly.
func (s *Signature) Covers(component string) bool {
	if strings.HasPrefix(component, "@") {
		return slices.Contains(s.Components, component)
	}

	return slices.ContainsFunc(s.Components, func(covered string) bool {
		return strings.EqualFold(covered, component)
	})
}

// FormatSignatureParams serialises a signature's components and parameters. The official SDKs rebuild this text
// from exactly these four parameters in this order, so a signature with any others would fail there.
// nonce and keyID must be [Printable].
func FormatSignatureParams(components []string, created, expires int64, nonce, keyID string) string {
	out := make([]byte, 0, 512)
	out = appendAll(out, `("`, strings.Join(components, `" "`), `")`)

	out = append(out, ";created="...)
	out = strconv.AppendInt(out, created, 10)

	out = append(out, ";expires="...)
	out = strconv.AppendInt(out, expires, 10)

	out = append(out, ";nonce="...)
	out = appendQuoted(out, nonce)

	out = append(out, ";keyid="...)
	out = appendQuoted(out, keyID)

	return string(out)
}

// SetSignature writes the Signature-Input and Signature headers.
func SetSignature(header http.Header, params string, value []byte) {
	encoded := base64.StdEncoding.AppendEncode(make([]byte, 0, 128), value)

	header[HeaderSignatureInput] = []string{"sig1=" + params}
	header[HeaderSignature] = []string{"sig1=:" + string(encoded) + ":"}
}

// ParseSignature reads a request's signature. Among several, as when a proxy adds its own, it takes the
// first whose key is a DID URL.
func ParseSignature(header http.Header) (Signature, error) {
	if signature, ok := parseCanonical(header); ok {
		return signature, nil
	}

	return parseStructured(header)
}

// parseStructured reads the signature headers in any form that RFC 8941 allows.
func parseStructured(header http.Header) (Signature, error) {
	inputs, err := parseDictionary(header, HeaderSignatureInput)
	if err != nil {
		return Signature{}, err
	}

	values, err := parseDictionary(header, HeaderSignature)
	if err != nil {
		return Signature{}, err
	}

	label := chooseLabel(inputs)
	input, _ := inputs.Get(label)

	signature, err := parseInput(input)
	if err != nil {
		return Signature{}, fmt.Errorf("%s: %w", HeaderSignatureInput, err)
	}

	value, ok := byteSequence(values, label)
	if !ok {
		return Signature{}, fmt.Errorf("%s has no byte sequence labelled %.40q", HeaderSignature, label)
	}
	signature.Value = value

	return signature, nil
}

// chooseLabel returns the label of the first signature whose key is a DID URL, or else the first label.
func chooseLabel(inputs *httpsfv.Dictionary) string {
	labels := inputs.Names()

	for _, label := range labels {
		member, _ := inputs.Get(label)
		list, ok := member.(httpsfv.InnerList)
		if !ok {
			continue
		}

		var keyID string
		if readParam(list.Params, "keyid", &keyID) == nil && strings.HasPrefix(keyID, "did:") {
			return label
		}
	}

	return labels[0]
}

// parseInput reads one member of Signature-Input.
func parseInput(member httpsfv.Member) (Signature, error) {
	list, ok := member.(httpsfv.InnerList)
	if !ok {
		return Signature{}, errors.New("want a list of components in parentheses")
	}

	var signature Signature
	if err := signature.readComponents(list.Items); err != nil {
		return Signature{}, err
	}
	if err := signature.readParams(list.Params); err != nil {
		return Signature{}, err
	}

	serialised, err := httpsfv.Marshal(httpsfv.List{list})
	if err != nil {
		return Signature{}, err
	}
	signature.Params = serialised

	return signature, nil
}

func (s *Signature) readComponents(items []httpsfv.Item) error {
	if len(items) > maxComponents {
		return fmt.Errorf("more than %d components", maxComponents)
	}

	for _, item := range items {
		name, isString := item.Value.(string)

		switch {
		case !isString:
			return errors.New("a component's name must be in double quotes")
		case len(item.Params.Names()) > 0:
			return fmt.Errorf("component %.60q has parameters, which are not supported", name)
		case s.Covers(name):
			return fmt.Errorf("component %.60q is listed twice", name)
		}

		s.Components = append(s.Components, name)
	}

	return nil
}

func (s *Signature) readParams(params *httpsfv.Params) error {
	if err := readParam(params, "keyid", &s.KeyID); err != nil {
		return err
	}
	if err := readParam(params, "nonce", &s.Nonce); err != nil {
		return err
	}
	if err := readParam(params, "alg", &s.Alg); err != nil {
		return err
	}
	if err := readParam(params, "created", &s.Created); err != nil {
		return err
	}
	if err := readParam(params, "expires", &s.Expires); err != nil {
		return err
	}

	_, s.HasExpires = params.Get("expires")
	_, hasCreated := params.Get("created")

	if s.KeyID == "" || !hasCreated {
		return errors.New("keyid and created are required")
	}

	return nil
}

// readParam stores a parameter in destination. A parameter that is absent is no error.
func readParam[T string | int64](params *httpsfv.Params, name string, destination *T) error {
	raw, present := params.Get(name)
	if !present {
		return nil
	}

	value, ok := raw.(T)
	if !ok {
		return fmt.Errorf("parameter %s has the wrong type", name)
	}
	*destination = value

	return nil
}

// parseDictionary returns the members of a structured header. There is at least one.
func parseDictionary(header http.Header, name string) (*httpsfv.Dictionary, error) {
	value := strings.Join(header[name], ", ")
	if len(value) > MaxHeaderSize {
		return nil, fmt.Errorf("%s is longer than %d bytes", name, MaxHeaderSize)
	}

	members, err := httpsfv.UnmarshalDictionary([]string{value})
	if err != nil {
		return nil, fmt.Errorf("%s is not a structured dictionary: %w", name, err)
	}
	if len(members.Names()) == 0 {
		return nil, fmt.Errorf("%s is missing", name)
	}

	return members, nil
}

// byteSequence returns a member of a dictionary, if it is there and is a byte sequence.
func byteSequence(members *httpsfv.Dictionary, name string) ([]byte, bool) {
	member, _ := members.Get(name)
	item, _ := member.(httpsfv.Item)
	value, ok := item.Value.([]byte)

	return value, ok
}
