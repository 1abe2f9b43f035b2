package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// daemonPatience ends a wait on a frozen daemon.
const daemonPatience = 10 * time.Second

func (c *checkup) own(ctx context.Context) {
	if !c.add("daemon", c.daemon(ctx)) {
		c.skip("identity")
		return
	}
	local, v := c.chosen(ctx)
	if c.add("identity", v); local == nil {
		return
	}
	var signed *sample
	if held, v := c.store(ctx); c.add("store", v) {
		c.add("keys", c.keys(held, local))
		signed, v = c.signature(ctx, local)
		c.add("signature", v)
	} else {
		c.skip("keys", "signature")
	}
	if live := c.published(ctx, local.ID()); live != nil {
		c.add("live", c.compare(local, live, signed))
		c.add("predecessors", c.predecessors(ctx))
		c.add("handle", c.claimedHandle(ctx, live))
	} else {
		c.skip("live", "predecessors", "handle")
	}
	c.add("clock", c.hostClock.verdict())
}

func (c *checkup) daemon(ctx context.Context) verdict {
	if c.Start != nil {
		if _, err := c.greet(ctx); errors.Is(err, agentd.ErrNotRunning) {
			if err := c.Start(ctx, c.Daemon); err != nil {
				return failed("%v", err).fixf("run 'didwba agentd run' to see why it does not start")
			}
		}
	}
	switch who, err := c.greet(ctx); {
	case err == nil:
		return passed("%s", who)
	case errors.Is(err, agentd.ErrNotRunning):
		return failed("%v", err).fixf("run 'didwba agentd start', or unset DIDWBA_SOCK; a grant's socket needs its owner's daemon, and ends with the grant")
	case agentd.CodeOf(err) == agentd.CodeForbidden:
		return failed("%v", err).fixf("ask the daemon's owner for a grant: 'didwba agentd grant --uid N'")
	default:
		return failed("%v", err).fixf("check that the socket is a didwba daemon's; if that is frozen, end its process and try again")
	}
}

// greet says who answers on the socket.
func (c *checkup) greet(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, daemonPatience)
	defer cancel()
	// This comes first because asking a grant for the status is logged as a refusal.
	grant, err := c.Daemon.OwnGrant(ctx)
	if err == nil {
		c.grant = &grant
		return fmt.Sprintf("grant %s, for %s", grant.ID, strings.Join(grant.Allow, ", ")), nil
	} else if agentd.CodeOf(err) != agentd.CodeNotFound {
		return "", err
	}
	status, err := c.Daemon.Status(ctx)
	return fmt.Sprintf("process %d answers at %s", status.PID, status.Socket), err
}

func (c *checkup) chosen(ctx context.Context) (*did.Document, verdict) {
	identity, err := c.Daemon.Identity(ctx)
	if err != nil && c.grant != nil {
		return nil, failed("%v", err).fixf("use the grant's identity, or ask the owner for a new grant")
	} else if err != nil {
		return nil, failed("%v", err).fixf("'didwba list' shows the identities")
	}
	local, err := did.ParseDocument([]byte(identity.Document))
	if err != nil {
		return nil, failed("the stored document of %s: %v", identity.Name, err).fixf("run 'didwba restore' on a backup")
	}
	c.identity = identity
	switch {
	case local.Deactivated():
		return local, failed("%s is deactivated, and signs nothing", identity.Name).fixf("make a new identity with 'didwba new'")
	case identity.Rotation != nil:
		return local, warned("%s is in an unfinished rotation, at its %s step", identity.Name, identity.Rotation.Step).fixf("run 'didwba rotate' again to finish it")
	}
	return local, passed("%s is %s", identity.Name, identity.DID)
}

func (c *checkup) store(ctx context.Context) ([]agentd.HeldKey, verdict) {
	if c.grant != nil {
		return nil, skipped("a grant does not show the store")
	}
	held, err := c.Daemon.CheckKeys(ctx, c.identity.Name)
	if err != nil {
		return nil, daemonFault(err)
	}
	return held, passed("the %s store is open", c.identity.Store)
}

const restoreFix = "put the store back as it was, or run 'didwba restore' on a backup"

func daemonFault(err error) verdict {
	v := failed("%v", err)
	switch agentd.CodeOf(err) {
	case agentd.CodeLocked, agentd.CodeNeedPassphrase:
		return v.fixf("the owner runs 'didwba agentd unlock'")
	case agentd.CodeWrongPassphrase:
		return v.fixf("correct the file that DIDWBA_PASSPHRASE_FILE names, and run 'didwba agentd unlock'")
	case agentd.CodeStoreLocked:
		return v.fixf("unlock the keyring, for example by logging in to the desktop")
	case agentd.CodeStoreUnreachable:
		return v.fixf("run 'didwba agentd stop', and try again from your desktop session")
	case agentd.CodeKeyMissing, agentd.CodeNewPassphrase:
		return v.fixf(restoreFix)
	case agentd.CodeForbidden:
		return v.fixf("ask the owner for a grant that covers the request")
	case agentd.CodeConflict:
		return v.fixf("run 'didwba rotate' again to finish")
	case agentd.CodeNotFound:
		return v.fixf("run 'didwba agentd stop', so that the current version starts")
	}
	return v.fixf("see agentd.log in the home folder")
}

// keys compares what the store holds with the local document.
func (c *checkup) keys(held []agentd.HeldKey, local *did.Document) verdict {
	if c.grant != nil {
		return skipped("a grant shows only the request key, by its signature")
	}
	binding, bound := local.BindingKey()
	var names []string
	for _, k := range held {
		name, fix := "key "+fragment(k.ID), restoreFix
		switch k.ID {
		case binding.ID:
			name, fix = "binding "+name, fix+"; failing that, use a recovery key with 'didwba rotate --binding --recovery FILE'"
		case c.identity.KeyID:
			name, fix = "request "+name, fix+", or replace the key with 'didwba rotate --now'"
		}
		listed := slices.ContainsFunc(local.Methods(), func(m did.Method) bool { return m.ID == k.ID && m.Key.Thumbprint() == k.Thumbprint })
		switch {
		case k.Problem != nil:
			return failed("the %s: %v", name, k.Problem).fixf("%s", fix)
		case !listed && c.identity.Rotation == nil: // a rotation holds the keys of two documents
			return failed("the %s is not in the local document", name).fixf("run 'didwba restore' on a backup")
		}
		names = append(names, name)
	}
	if bound && !local.Deactivated() && !slices.ContainsFunc(held, func(k agentd.HeldKey) bool { return k.ID == binding.ID }) {
		return warned("the binding key %s is not held here, so the document cannot be changed", fragment(binding.ID)).fixf("change it where that key is kept")
	}
	return passed("held: %s", cmp.Or(strings.Join(names, ", "), "none"))
}

func fragment(id string) string { return id[max(strings.IndexByte(id, '#'), 0):] }

// A sample is a real signature, which is never sent.
type sample struct {
	keyID       string
	base, value []byte
}

func (s *sample) acceptedBy(doc *did.Document) bool {
	key, listed := doc.AuthenticationKey(s.keyID)
	return listed && key.Verify(s.base, s.value)
}

func (c *checkup) signature(ctx context.Context, local *did.Document) (*sample, verdict) {
	request := signer.Request{Method: http.MethodGet, URL: local.ID().URL()}
	if g := c.grant; g != nil && len(g.Allow) > 0 {
		request.URL = g.Allow[0]
		if len(g.Methods) > 0 && !slices.Contains(g.Methods, http.MethodGet) {
			request.Method = g.Methods[0]
		}
	}
	switch {
	case local.Deactivated():
		return nil, skipped("a deactivated identity signs nothing")
	case c.needsApproval(request.Method):
		return nil, skipped("the grant would ask its owner for approval")
	}
	signed, err := c.Daemon.Sign(ctx, request)
	if err != nil {
		return nil, daemonFault(err)
	}
	s, err := readSample(request, signed.Header)
	switch {
	case err != nil:
		return nil, failed("the daemon's signature cannot be read: %v", err).fixf("run 'didwba agentd stop', so that the current version starts")
	case !s.acceptedBy(local):
		return s, failed("the local document does not accept the signature by %s", fragment(s.keyID)).fixf("run 'didwba restore' on a backup")
	}
	return s, passed("%s signs, and the local document accepts it", fragment(s.keyID))
}

func (c *checkup) needsApproval(method string) bool {
	return c.grant != nil && c.grant.Approve != "" && (c.grant.Approve != agentd.ApproveWrites || method != http.MethodGet)
}

func readSample(r signer.Request, header http.Header) (*sample, error) {
	target, err := wire.ParseTarget(r.URL)
	if err != nil {
		return nil, err
	}
	signature, err := wire.ParseSignature(header)
	if err != nil {
		return nil, err
	}
	host := target.Origin.Host
	message := wire.Message{Method: r.Method, Scheme: target.Origin.Scheme, Host: host, Authority: host, URI: target.URI, Header: header}
	base, err := message.AppendBase(nil, signature.Components, signature.Params)
	return &sample{signature.KeyID, base, signature.Value}, err
}

// compare judges the live document by the local one. signed may be nil.
func (c *checkup) compare(local, live *did.Document, signed *sample) verdict {
	const republish = "run 'didwba publish'; if that is done, deploy the files or purge the CDN"
	const newerBackup = "restore a backup from the machine that changed it"
	const compromised = "if it was not you, treat the binding key or the host as compromised"

	differs := "the live document is outdated, or was published from elsewhere"
	fix := republish

	localVersion, _ := local.Version()
	if liveVersion, _ := live.Version(); liveVersion.Created.After(localVersion.Created) {
		differs = "the live document is newer than the local one"
		fix = newerBackup + ", or go on from it with 'didwba rotate --now'; " + compromised
	}

	successor, superseded := live.Successor()

	switch {
	case live.Equal(local):
		return passed("the live document is the local one")
	case superseded:
		return failed("the live document is superseded by %s, which is not the DID held here", successor).
			fixf(newerBackup + ", or run 'didwba rotate --recovery FILE'; " + compromised)
	case local.Deactivated() && live.Deactivated():
		return passed("the live document is deactivated too")
	case local.Deactivated():
		return failed("the live document is outdated: it is still active").
			fixf("run 'didwba deactivate' again; if that is done, deploy the files or purge the CDN")
	case live.Deactivated():
		return failed("the live document is deactivated, and the local one is not").fixf(compromised)
	case signed != nil && !signed.acceptedBy(live):
		return failed("%s, and refuses the request key %s", differs, fragment(signed.keyID)).fixf("%s", fix)
	case c.identity.Rotation != nil:
		return warned("the rotation's next document is not live yet").fixf("run 'didwba rotate' again to finish it")
	}

	return failed("%s%s", differs, extraKeys(local, live)).fixf("%s", fix)
}

// extraKeys names the keys that can sign only by the live document.
func extraKeys(local, live *did.Document) string {
	var extra []string
	for _, m := range live.Authentication() {
		if key, listed := local.AuthenticationKey(m.ID); !listed || !key.Equal(m.Key) {
			extra = append(extra, fragment(m.ID))
		}
	}
	if extra == nil {
		return ""
	}
	return fmt.Sprintf(", and accepts %.200s, which the local one does not", strings.Join(extra, ", "))
}

// predecessors checks that each earlier DID still leads to the next.
func (c *checkup) predecessors(ctx context.Context) verdict {
	earlier := c.identity.Predecessors
	if c.grant != nil {
		return skipped("a grant does not show them")
	} else if len(earlier) == 0 {
		return skipped("there are none")
	}
	const fix = "run 'didwba publish', and keep old documents online for good: they lead to the current DID"
	r, line := c.resolver(), append(slices.Clone(earlier), c.identity.DID)
	for i, old := range earlier {
		doc, err := r.Resolve(ctx, old)
		if err != nil {
			return warned("%v", err).fixf(fix)
		}
		if next, _ := doc.Successor(); next != line[i+1] {
			return warned("the live document of %s does not name its successor", old).fixf(fix)
		}
	}
	return passed("%d served, each naming its successor", len(earlier))
}
