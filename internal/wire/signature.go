package wire

import (
	"cmp"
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

// A Signature is one member of Signature-Input with its value from Signature.
type Signature struct {
	Components []string
	Params     string // the whole member, serialised: the last line of the base
	KeyID      string
	Nonce      string
	Alg        string
	Created    int64
	Expires    int64
	HasExpires bool
	Value      []byte
}

// Covers reports whether the signature includes a component. Header names match
// in any letter case, and derived components exactly.
func (s *Signature) Covers(component string) bool {
	if strings.HasPrefix(component, "@") {
		return slices.Contains(s.Components, component)
	}
	return slices.ContainsFunc(s.Components, func(c string) bool { return strings.EqualFold(c, component) })
}

// ParseSignature reads a request's signature. Among several, as when a proxy
// adds its own, it takes the first whose key is a DID URL.
func ParseSignature(h http.Header) (Signature, error) {
	if s, ok := readUsual(h); ok {
		return s, nil
	}
	return parseAny(h)
}

func parseAny(h http.Header) (Signature, error) {
	inputs, err := parseDictionary(h, HeaderSignatureInput)
	if err != nil {
		return Signature{}, err
	}
	values, err := parseDictionary(h, HeaderSignature)
	if err != nil {
		return Signature{}, err
	}
	labels := inputs.Names()
	label := labels[max(0, slices.IndexFunc(labels, func(label string) bool {
		member, _ := inputs.Get(label)
		list, ok := member.(httpsfv.InnerList)
		if !ok {
			return false
		}
		keyID, _, _ := param[string](list.Params, "keyid")
		return strings.HasPrefix(keyID, "did:")
	}))]
	input, _ := inputs.Get(label)
	s, err := parseInput(input)
	if err != nil {
		return Signature{}, fmt.Errorf("%s: %w", HeaderSignatureInput, err)
	}
	var ok bool
	if s.Value, ok = byteSequence(values, label); !ok {
		return Signature{}, fmt.Errorf("%s has no byte sequence labelled %.40q", HeaderSignature, label)
	}
	return s, nil
}

func parseInput(member httpsfv.Member) (s Signature, err error) {
	list, ok := member.(httpsfv.InnerList)
	if !ok {
		return s, errors.New("want a list of components in parentheses")
	}
	if len(list.Items) > maxComponents {
		return s, fmt.Errorf("more than %d components", maxComponents)
	}
	for _, item := range list.Items {
		name, ok := item.Value.(string)
		switch {
		case !ok:
			return s, errors.New("a component's name must be in double quotes")
		case len(item.Params.Names()) > 0:
			return s, fmt.Errorf("component %.60q has parameters, which are not supported", name)
		case s.Covers(name):
			return s, fmt.Errorf("component %.60q is listed twice", name)
		}
		s.Components = append(s.Components, name)
	}
	var hasCreated bool
	var errs [5]error
	s.KeyID, _, errs[0] = param[string](list.Params, "keyid")
	s.Nonce, _, errs[1] = param[string](list.Params, "nonce")
	s.Alg, _, errs[2] = param[string](list.Params, "alg")
	s.Created, hasCreated, errs[3] = param[int64](list.Params, "created")
	s.Expires, s.HasExpires, errs[4] = param[int64](list.Params, "expires")
	if err := cmp.Or(errs[:]...); err != nil {
		return s, err
	}
	if s.KeyID == "" || !hasCreated {
		return s, errors.New("keyid and created are required")
	}
	s.Params, err = httpsfv.Marshal(httpsfv.List{list})
	return s, err
}

func param[T string | int64](params *httpsfv.Params, name string) (value T, present bool, err error) {
	raw, present := params.Get(name)
	value, ok := raw.(T)
	if present && !ok {
		err = fmt.Errorf("parameter %s has the wrong type", name)
	}
	return value, present, err
}

// parseDictionary returns a header's members; there is at least one.
func parseDictionary(h http.Header, name string) (*httpsfv.Dictionary, error) {
	value := strings.Join(h[name], ", ")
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

func byteSequence(members *httpsfv.Dictionary, name string) ([]byte, bool) {
	member, _ := members.Get(name)
	item, _ := member.(httpsfv.Item)
	value, ok := item.Value.([]byte)
	return value, ok
}

// FormatParams serialises a signature's components and parameters. The official
// SDKs rebuild this text with exactly these four in this order, so any other
// would fail there. nonce and keyID must be [Printable].
func FormatParams(components []string, created, expires int64, nonce, keyID string) string {
	out := appendAll(make([]byte, 0, 512), `("`, strings.Join(components, `" "`), `")`)
	out = strconv.AppendInt(append(out, ";created="...), created, 10)
	out = strconv.AppendInt(append(out, ";expires="...), expires, 10)
	out = appendQuoted(append(out, ";nonce="...), nonce)
	return string(appendQuoted(append(out, ";keyid="...), keyID))
}

// SetSignature writes both signature headers.
func SetSignature(h http.Header, params string, value []byte) {
	encoded := base64.StdEncoding.AppendEncode(make([]byte, 0, 128), value)
	h[HeaderSignatureInput] = []string{"sig1=" + params}
	h[HeaderSignature] = []string{"sig1=:" + string(encoded) + ":"}
}
