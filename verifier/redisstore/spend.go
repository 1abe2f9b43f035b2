package redisstore

import (
	"context"
	_ "embed" // the scripts
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/didwba/didwba/verifier"
)

var (
	//go:embed spend.lua
	spendSource string
	//go:embed refund.lua
	refundSource string

	// A script is sent in full only when a server says that it does not have it.
	spendScript  = valkey.NewLuaScript(spendSource)
	refundScript = valkey.NewLuaScript(refundSource)

	errReply = errors.New("the script's reply is malformed")
)

// A mode says whether a trip counts the request, or only looks for full windows.
type mode string

const (
	count mode = "count"
	look  mode = "look"
)

// Spend implements [verifier.Store], by Redis's clock and not the charge's. It
// returns within a second, and never repeats a command that may have run. So a
// request that fails may still have been counted.
//
// It takes one atomic round trip, except on a cluster with pooled quotas. Those take
// a second one, and if they refuse, a third takes back the caller's own counts.
func (s *Store) Spend(ctx context.Context, c verifier.Charge) error {
	return s.call(ctx, func(ctx context.Context, client valkey.Client) error {
		p := purse{client, s.keys(c.Caller)}
		if client.Mode() == valkey.ClientModeCluster && slices.ContainsFunc(c.Quotas, pooled) {
			return p.spendAcrossSlots(ctx, c)
		}
		_, err := p.spend(ctx, c.Nonce, c.Quotas, count)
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
	own := slices.DeleteFunc(slices.Clone(c.Quotas), pooled)
	pools := slices.DeleteFunc(slices.Clone(c.Quotas), func(q verifier.Quota) bool { return !pooled(q) })

	ends, err := p.spend(ctx, c.Nonce, own, count)
	if over, ok := errors.AsType[*verifier.QuotaError](err); ok {
		_, err = p.spend(ctx, "", pools, look)
		if longer, ok := errors.AsType[*verifier.QuotaError](err); ok && longer.RetryAfter > over.RetryAfter {
			return longer
		}
		return over
	}
	if err != nil {
		return err
	}
	if _, err = p.spend(ctx, "", pools, count); err != nil && len(own) > 0 {
		p.refund(ctx, own, ends)
	}
	return err
}

// spend is one atomic trip. It returns when each quota's window ends.
func (p purse) spend(ctx context.Context, nonce string, quotas []verifier.Quota, m mode) (ends []int64, _ error) {
	if len(quotas) == 0 {
		return nil, p.spendNonce(ctx, nonce)
	}
	keys := make([]string, 0, len(quotas)+1)
	args := append(make([]string, 0, 2+2*len(quotas)), milliseconds(verifier.NonceLifetime), string(m))
	for _, q := range quotas {
		keys = append(keys, p.keys.window(q))
		args = append(args, strconv.Itoa(q.Limit), milliseconds(q.Per))
	}
	if nonce != "" {
		keys = append(keys, p.keys.nonce(nonce))
	}
	reply, err := spendScript.Exec(ctx, p.client, keys, args).AsIntSlice()
	switch {
	case err != nil:
		return nil, failure(err)
	case len(reply) == 1 && reply[0] == -1:
		return nil, verifier.ErrReplay
	case len(reply) == 2 && reply[0] >= 1 && reply[0] <= int64(len(quotas)):
		return nil, &verifier.QuotaError{Quota: quotas[reply[0]-1], RetryAfter: time.Duration(reply[1]) * time.Millisecond}
	case len(reply) == 1+len(quotas) && reply[0] == 0:
		return reply[1:], nil
	}
	return nil, failure(errReply)
}

func (p purse) spendNonce(ctx context.Context, nonce string) error {
	if nonce == "" {
		return nil
	}
	err := p.client.Do(ctx, p.client.B().Set().Key(p.keys.nonce(nonce)).Value("1").Nx().Px(verifier.NonceLifetime).Build()).Error()
	if valkey.IsValkeyNil(err) {
		return verifier.ErrReplay
	}
	return failure(err)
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
