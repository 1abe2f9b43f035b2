package redisstore

import (
	"context"
	_ "embed" // for the scripts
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

	// A script is sent in full only when a server says that it does not have the script.
	spendScript  = valkey.NewLuaScript(noncesSource + spendSource)
	refundScript = valkey.NewLuaScript(refundSource)

	errReply = errors.New("the script's reply is malformed")
)

// A reply of spend.lua starts with one of these, or with the number of a full window.
const (
	replyPassed     = 0
	replyReplay     = -1
	replyForgotten  = -2
	replyRecovering = -3
)

// A scriptMode says whether spend.lua counts the request, or only looks for full windows.
type scriptMode string

const (
	modeCount scriptMode = "count"
	modeLook  scriptMode = "look"
)

// Spend implements [verifier.Store]. Expiry goes by Redis's clock, and not by charge.Now.
// Spend returns within a second, or within three just after a loss. It never repeats a
// command that may have run, so a request that fails may still have been counted.
//
// On a single server Spend takes one atomic round trip. On a cluster the nonce, the caller's
// own quotas and the pools take one each. If a pool then refuses the request, another round
// trip takes it back out of the caller's own quotas.
func (s *Store) Spend(ctx context.Context, charge verifier.Charge) error {
	err := s.spendOnce(ctx, charge)

	recovering, ok := errors.AsType[*recoveringError](err)
	if !ok {
		return err
	}

	if err := recovering.wait(ctx); err != nil {
		return redisError(err)
	}

	return s.spendOnce(ctx, charge)
}

func (s *Store) spendOnce(ctx context.Context, charge verifier.Charge) error {
	return s.call(ctx, func(ctx context.Context, client valkey.Client) error {
		spender := spender{client: client, keys: s.keys(charge.Caller)}
		if client.Mode() == valkey.ClientModeCluster {
			return spender.spendAcrossSlots(ctx, charge)
		}

		_, err := spender.runScript(ctx, charge, modeCount)

		return err
	})
}

// A spender runs the scripts for one caller.
type spender struct {
	client valkey.Client
	keys   keys
}

// spendAcrossSlots spends in three steps, since a script can use only one slot of a cluster.
func (s spender) spendAcrossSlots(ctx context.Context, charge verifier.Charge) error {
	nonceOnly := verifier.Charge{Nonce: charge.Nonce, Date: charge.Date}
	if _, err := s.runScript(ctx, nonceOnly, modeCount); err != nil {
		return err
	}

	own, pools := splitQuotas(charge.Quotas)

	windowEnds, err := s.runScript(ctx, own, modeCount)
	if exceeded, ok := errors.AsType[*verifier.QuotaError](err); ok {
		return s.longestWait(ctx, exceeded, pools)
	}
	if err != nil {
		return err
	}

	_, err = s.runScript(ctx, pools, modeCount)
	if err != nil && len(own.Quotas) > 0 {
		s.refund(ctx, own.Quotas, windowEnds)
	}

	return err
}

// splitQuotas returns one charge with the caller's own quotas, and one with the shared ones.
func splitQuotas(quotas []verifier.Quota) (own, pools verifier.Charge) {
	for _, quota := range quotas {
		if quota.Pool == "" {
			own.Quotas = append(own.Quotas, quota)
		} else {
			pools.Quotas = append(pools.Quotas, quota)
		}
	}

	return own, pools
}

// longestWait returns the error of the caller's own quota, or that of a pool which is used up
// for longer. It counts the request in no pool.
func (s spender) longestWait(ctx context.Context, own *verifier.QuotaError, pools verifier.Charge) error {
	_, err := s.runScript(ctx, pools, modeLook)

	pool, poolIsFull := errors.AsType[*verifier.QuotaError](err)
	if poolIsFull && pool.RetryAfter > own.RetryAfter {
		return pool
	}

	return own
}

// runScript runs spend.lua in one atomic round trip. It returns when each quota's window ends.
func (s spender) runScript(ctx context.Context, charge verifier.Charge, mode scriptMode) ([]int64, error) {
	keys, args := s.scriptInput(charge, mode)
	if len(keys) == 0 {
		return nil, nil
	}

	reply, err := spendScript.Exec(ctx, s.client, keys, args).AsIntSlice()
	if err != nil {
		return nil, redisError(err)
	}

	return readReply(reply, charge.Quotas)
}

// scriptInput returns the KEYS and ARGV of spend.lua.
func (s spender) scriptInput(charge verifier.Charge, mode scriptMode) (keys, args []string) {
	keys = make([]string, 0, len(charge.Quotas)+1)
	args = make([]string, 0, 6+2*len(charge.Quotas))
	args = append(args, string(mode))

	for _, quota := range charge.Quotas {
		keys = append(keys, s.keys.window(quota))
		args = append(args, strconv.Itoa(quota.Limit), milliseconds(quota.Per))
	}

	if charge.Nonce != "" {
		set, member := s.keys.nonce(charge.Nonce, nonceSetCount(s.client))
		keys = append(keys, set)
		args = append(args,
			member,
			milliseconds(verifier.NonceLifetime),
			timestamp(charge.Date),
			timestamp(time.Now()),
			milliseconds(recoveryTime),
		)
	}

	return keys, args
}

// readReply turns a reply of spend.lua into the ends of the quotas' windows, or an error.
func readReply(reply []int64, quotas []verifier.Quota) (windowEnds []int64, err error) {
	if len(reply) == 0 {
		return nil, redisError(errReply)
	}

	status := reply[0]
	values := reply[1:]
	namesWindow := 1 <= status && status <= int64(len(quotas))

	switch {
	case status == replyPassed && len(values) == len(quotas):
		return values, nil
	case status == replyReplay && len(values) == 0:
		return nil, verifier.ErrReplay
	case status == replyForgotten && len(values) == 0:
		return nil, verifier.ErrForgotten
	case status == replyRecovering && len(values) == 1:
		return nil, &recoveringError{remaining: time.Duration(values[0]) * time.Millisecond}
	case namesWindow && len(values) == 1:
		wait := time.Duration(values[0]) * time.Millisecond
		return nil, &verifier.QuotaError{Quota: quotas[status-1], RetryAfter: wait}
	default:
		return nil, redisError(errReply)
	}
}

// refund takes a request back out of the windows of these quotas. If that fails, the caller
// has one request less until each window ends.
func (s spender) refund(ctx context.Context, quotas []verifier.Quota, windowEnds []int64) {
	// The spend may have failed because ctx timed out, so the refund gets a new timeout.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()

	var keys, args []string
	for i, quota := range quotas {
		keys = append(keys, s.keys.window(quota))
		args = append(args, strconv.FormatInt(windowEnds[i], 10))
	}

	refundScript.Exec(ctx, s.client, keys, args)
}

// milliseconds formats a duration for a script. It rounds up, and gives at least 1.
func milliseconds(duration time.Duration) string {
	roundedUp := max(duration-1, 0).Milliseconds() + 1

	return strconv.FormatInt(roundedUp, 10)
}

// timestamp formats a time for a script, in milliseconds since 1970. The zero time gives 0.
func timestamp(t time.Time) string {
	return strconv.FormatInt(max(t.UnixMilli(), 0), 10)
}
