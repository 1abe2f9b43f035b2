package redisstore

import (
	"context"
	_ "embed" // the scripts
	"errors"
	"strconv"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/didwba/didwba/verifier"
)

var (
	//go:embed nonces.lua
	noncesSource string
	//go:embed spend.lua
	spendSource string
	//go:embed refund.lua
	refundSource string

	// A script is sent in full only when a server says that it does not have it.
	spendScript  = valkey.NewLuaScript(noncesSource + spendSource)
	refundScript = valkey.NewLuaScript(refundSource)

	errReply = errors.New("the script's reply is malformed")
)

// What a reply of spend.lua starts with, unless it names a full window.
const (
	replyPassed    = 0
	replyReplay    = -1
	replyForgotten = -2
	replySettling  = -3
)

// A mode says whether a trip counts the request, or only looks for full windows.
type mode string

const (
	count mode = "count"
	look  mode = "look"
)

// Spend implements [verifier.Store], by Redis's clock and not the charge's. It returns
// within a second, or within three just after a loss. It never repeats a command that
// may have run, so a request that fails may still have been counted.
//
// On a single server it takes one atomic round trip. On a cluster the nonce, the caller's
// own quotas and the pools take one each, and if a pool refuses, another takes back the
// caller's own counts.
func (s *Store) Spend(ctx context.Context, c verifier.Charge) error {
	err := s.spendOnce(ctx, c)

	settling, ok := errors.AsType[*settlingError](err)
	if !ok {
		return err
	}

	select {
	case <-time.After(min(settling.left, settlingTime)):
		return s.spendOnce(ctx, c)
	case <-ctx.Done():
		return failure(ctx.Err())
	}
}

func (s *Store) spendOnce(ctx context.Context, c verifier.Charge) error {
	return s.call(ctx, func(ctx context.Context, client valkey.Client) error {
		p := purse{client, s.keys(c.Caller)}
		if client.Mode() == valkey.ClientModeCluster {
			return p.spendAcrossSlots(ctx, c)
		}

		_, err := p.spend(ctx, c, count)

		return err
	})
}

func pooled(q verifier.Quota) bool { return q.Pool != "" }

// A purse spends for one caller.
type purse struct {
	client valkey.Client
	keys   keys
}

func (p purse) spendAcrossSlots(ctx context.Context, c verifier.Charge) error {
	if _, err := p.spend(ctx, verifier.Charge{Nonce: c.Nonce, Date: c.Date}, count); err != nil {
		return err
	}

	var own, pools verifier.Charge
	for _, q := range c.Quotas {
		if pooled(q) {
			pools.Quotas = append(pools.Quotas, q)
		} else {
			own.Quotas = append(own.Quotas, q)
		}
	}

	ends, err := p.spend(ctx, own, count)
	if over, ok := errors.AsType[*verifier.QuotaError](err); ok {
		_, err = p.spend(ctx, pools, look)
		if longer, ok := errors.AsType[*verifier.QuotaError](err); ok && longer.RetryAfter > over.RetryAfter {
			return longer
		}

		return over
	}
	if err != nil {
		return err
	}

	_, err = p.spend(ctx, pools, count)
	if err != nil && len(own.Quotas) > 0 {
		p.refund(ctx, own.Quotas, ends)
	}

	return err
}

// spend is one atomic trip. It returns when each quota's window ends.
func (p purse) spend(ctx context.Context, c verifier.Charge, m mode) (ends []int64, _ error) {
	keys, args := p.scriptInput(c, m)
	if len(keys) == 0 {
		return nil, nil
	}

	reply, err := spendScript.Exec(ctx, p.client, keys, args).AsIntSlice()

	switch {
	case err != nil:
		return nil, failure(err)
	case len(reply) == 1+len(c.Quotas) && reply[0] == replyPassed:
		return reply[1:], nil
	case len(reply) == 1 && reply[0] == replyReplay:
		return nil, verifier.ErrReplay
	case len(reply) == 1 && reply[0] == replyForgotten:
		return nil, verifier.ErrForgotten
	case len(reply) == 2 && reply[0] == replySettling:
		return nil, &settlingError{left: time.Duration(reply[1]) * time.Millisecond}
	case len(reply) == 2 && reply[0] >= 1 && reply[0] <= int64(len(c.Quotas)):
		wait := time.Duration(reply[1]) * time.Millisecond
		return nil, &verifier.QuotaError{Quota: c.Quotas[reply[0]-1], RetryAfter: wait}
	default:
		return nil, failure(errReply)
	}
}

// scriptInput returns the KEYS and ARGV of spend.lua.
func (p purse) scriptInput(c verifier.Charge, m mode) (keys, args []string) {
	keys = make([]string, 0, len(c.Quotas)+1)
	args = append(make([]string, 0, 6+2*len(c.Quotas)), string(m))

	for _, q := range c.Quotas {
		keys = append(keys, p.keys.window(q))
		args = append(args, strconv.Itoa(q.Limit), milliseconds(q.Per))
	}

	if c.Nonce != "" {
		set, member := p.keys.nonce(c.Nonce, nonceSets(p.client))
		keys = append(keys, set)
		args = append(args, member, milliseconds(verifier.NonceLifetime),
			timestamp(c.Date), timestamp(time.Now()), milliseconds(settlingTime))
	}

	return keys, args
}

// refund has its own time, since the spend may have failed by using up ctx's. If it
// fails too, the caller is one request short until the window ends.
func (p purse) refund(ctx context.Context, quotas []verifier.Quota, ends []int64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	var keys, args []string
	for i, q := range quotas {
		keys, args = append(keys, p.keys.window(q)), append(args, strconv.FormatInt(ends[i], 10))
	}
	refundScript.Exec(ctx, p.client, keys, args)
}

// milliseconds rounds up, and gives at least one.
func milliseconds(d time.Duration) string {
	return strconv.FormatInt(max(d-1, 0).Milliseconds()+1, 10)
}

// timestamp gives milliseconds since 1970, and 0 for the zero time.
func timestamp(t time.Time) string {
	return strconv.FormatInt(max(t.UnixMilli(), 0), 10)
}
