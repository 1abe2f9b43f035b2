package doctor

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// runKeySteps checks the store, the keys in it, and a signature. It returns that signature, or nil.
func (c *checkup) runKeySteps(ctx context.Context, local *did.Document) *sampleSignature {
	held, outcome := c.checkStore(ctx)
	c.add(stepStore, outcome)
	if outcome.status == Fail {
		c.skip(stepKeys, stepSignature)
		return nil
	}

	c.add(stepKeys, c.checkKeys(held, local))

	sample, outcome := c.checkSignature(ctx, local)
	c.add(stepSignature, outcome)

	return sample
}

func (c *checkup) checkStore(ctx context.Context) ([]agentd.HeldKey, verdict) {
	if c.grant != nil {
		return nil, skipped("a grant does not show the store")
	}

	held, err := c.Daemon.CheckKeys(ctx, c.identity.Name)
	if err != nil {
		return nil, daemonFault(err)
	}

	return held, passed("the %s store is open", c.identity.Store)
}

// checkKeys compares what the store holds with the local document.
func (c *checkup) checkKeys(held []agentd.HeldKey, local *did.Document) verdict {
	if c.grant != nil {
		return skipped("a grant shows only the request key, by its signature")
	}

	binding, hasBinding := local.BindingKey()

	var names []string

	for _, key := range held {
		name, fix := c.describeKey(key.ID, binding.ID)
		if key.Problem != nil {
			return failed("the %s: %v", name, key.Problem).withFix("%s", fix)
		}

		// During a rotation the store holds the keys of two documents.
		if !listsKey(local, key) && c.identity.Rotation == nil {
			return failed("the %s is not in the local document", name).withFix(fixRestore)
		}

		names = append(names, name)
	}

	holdsBinding := slices.ContainsFunc(held, func(key agentd.HeldKey) bool { return key.ID == binding.ID })
	if hasBinding && !holdsBinding && !local.Deactivated() {
		return warned("the binding key %s is not held here, so the document cannot be changed", shortKeyID(binding.ID)).
			withFix("change it where that key is kept")
	}

	if len(names) == 0 {
		return passed("held: none")
	}

	return passed("held: %s", strings.Join(names, ", "))
}

// describeKey names a key by its role, and says what to do if it is lost.
func (c *checkup) describeKey(keyID, bindingID string) (name, fix string) {
	switch keyID {
	case bindingID:
		return "binding key " + shortKeyID(keyID),
			fixRestoreStore + "; failing that, use a recovery key with 'didwba rotate --binding --recovery FILE'"
	case c.identity.KeyID:
		return "request key " + shortKeyID(keyID), fixRestoreStore + ", or replace the key with 'didwba rotate --now'"
	default:
		return "key " + shortKeyID(keyID), fixRestoreStore
	}
}

func listsKey(doc *did.Document, key agentd.HeldKey) bool {
	return slices.ContainsFunc(doc.Methods(), func(method did.Method) bool {
		return method.ID == key.ID && method.Key.Thumbprint() == key.Thumbprint
	})
}

// shortKeyID returns a key's id from its # on, or all of it if it has none.
func shortKeyID(keyID string) string {
	_, fragment, found := strings.Cut(keyID, "#")
	if !found {
		return keyID
	}

	return "#" + fragment
}

// A sampleSignature is a real signature of a request that is never sent.
type sampleSignature struct {
	keyID string
	// base is the signed text, and value the signature.
	base  []byte
	value []byte
}

func (s *sampleSignature) acceptedBy(doc *did.Document) bool {
	key, listed := doc.AuthenticationKey(s.keyID)

	return listed && key.Verify(s.base, s.value)
}

// checkSignature has the daemon sign. It also returns the signature, or nil if it got none that it can read.
func (c *checkup) checkSignature(ctx context.Context, local *did.Document) (*sampleSignature, verdict) {
	if local.Deactivated() {
		return nil, skipped("a deactivated identity signs nothing")
	}

	request := c.sampleRequest(local.ID())
	if c.needsApproval(request.Method) {
		return nil, skipped("the grant would ask its owner for approval")
	}

	signed, err := c.Daemon.Sign(ctx, request)
	if err != nil {
		return nil, daemonFault(err)
	}

	sample, err := readSample(request, signed.Header)
	if err != nil {
		return nil, failed("the daemon's signature cannot be read: %v", err).withFix(fixRestartDaemon)
	}

	key := shortKeyID(sample.keyID)
	if !sample.acceptedBy(local) {
		return sample, failed("the local document does not accept the signature by %s", key).withFix(fixRestore)
	}

	return sample, passed("%s signs, and the local document accepts it", key)
}

// sampleRequest returns a request that the daemon should be willing to sign: a GET of id's own
// document, or else one that the grant allows.
func (c *checkup) sampleRequest(id did.DID) signer.Request {
	if c.grant == nil || len(c.grant.Allow) == 0 {
		return signer.Request{Method: http.MethodGet, URL: id.URL()}
	}

	request := signer.Request{Method: http.MethodGet, URL: c.grant.Allow[0]}

	methods := c.grant.Methods
	if len(methods) > 0 && !slices.Contains(methods, http.MethodGet) {
		request.Method = methods[0]
	}

	return request
}

// needsApproval reports whether a signature would make the grant ask its owner.
func (c *checkup) needsApproval(method string) bool {
	if c.grant == nil || c.grant.Approve == "" {
		return false
	}

	if c.grant.Approve == agentd.ApproveWrites {
		return method != http.MethodGet
	}

	return true
}

// readSample rebuilds the signed text from the headers of a signed request, as a verifier would.
func readSample(request signer.Request, header http.Header) (*sampleSignature, error) {
	target, err := wire.ParseTarget(request.URL)
	if err != nil {
		return nil, err
	}

	signature, err := wire.ParseSignature(header)
	if err != nil {
		return nil, err
	}

	message := wire.Message{
		Method:    request.Method,
		Scheme:    target.Origin.Scheme,
		Host:      target.Origin.Host,
		Authority: target.Origin.Host,
		URI:       target.URI,
		Header:    header,
	}

	base, err := message.AppendBase(nil, signature.Components, signature.Params)
	if err != nil {
		return nil, err
	}

	return &sampleSignature{keyID: signature.KeyID, base: base, value: signature.Value}, nil
}
