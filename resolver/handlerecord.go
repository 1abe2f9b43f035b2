package resolver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/did"
)

// activeHandleRecord fetches a handle's record. Unless the record is active and in order, it returns an
// error, together with as much of the record as can be believed.
func (r *Resolver) activeHandleRecord(ctx context.Context, handle did.Handle) (did.HandleRecord, error) {
	address := handle.URL()

	var record did.HandleRecord
	err := r.fetchHandleJSON(ctx, address, recordAnswer, &record)
	if errors.Is(err, ErrRevoked) {
		r.rememberRevoked(handle)
		return did.HandleRecord{Handle: handle, Status: did.HandleRevoked}, err
	}
	if err != nil {
		return did.HandleRecord{Handle: handle}, err
	}

	// A redirect only says where to look. The record there must still be that of this handle.
	if err := checkHandleRecord(handle, record); err != nil {
		return did.HandleRecord{Handle: handle}, newError(address, ErrRecord, err)
	}
	if err := r.rememberHandleRecord(record); err != nil {
		return record, newError(address, ErrRollback, err)
	}

	switch {
	case record.Status == did.HandleRevoked:
		return record, newError(address, ErrRevoked, nil)
	case record.Status == did.HandleSuspended:
		return record, newError(address, ErrSuspended, nil)
	case record.DID.Profile() != did.Web && record.DID.Hostname() != handle.Domain():
		return record, newError(address, ErrUnconfirmed, fmt.Errorf("%s is not on the handle's domain", record.DID))
	default:
		return record, nil
	}
}

// checkHandleRecord checks that a record is well-formed, and is that of handle.
func checkHandleRecord(handle did.Handle, record did.HandleRecord) error {
	statuses := []did.HandleStatus{did.HandleActive, did.HandleSuspended, did.HandleRevoked}

	switch {
	case record.Handle != handle:
		return fmt.Errorf("its handle is %q", record.Handle)
	case record.DID.IsZero():
		return errors.New("it has no did")
	case !slices.Contains(statuses, record.Status):
		return fmt.Errorf("its status is %.40q", record.Status)
	case !validGeneration(record.Generation):
		return fmt.Errorf("its binding_generation is %.40q: want a positive decimal with no leading zero",
			record.Generation)
	default:
		return nil
	}
}

func validGeneration(generation string) bool {
	return generation != "" && generation[0] != '0' && strings.Trim(generation, "0123456789") == ""
}

// compareGenerations orders decimals of any length that have no leading zero.
func compareGenerations(first, second string) int {
	if len(first) != len(second) {
		return cmp.Compare(len(first), len(second))
	}

	return cmp.Compare(first, second)
}

// rememberHandleRecord keeps a record as the latest of its handle. It refuses a record that contradicts
// the one before.
func (r *Resolver) rememberHandleRecord(record did.HandleRecord) error {
	r.mu.Lock()
	defer r.mu.Unlock()

	seen, _ := r.handleRecords.GetIfPresent(record.Handle)
	order := compareGenerations(record.Generation, seen.Generation)

	switch {
	case seen.Status == did.HandleRevoked && record.Status != did.HandleRevoked:
		return errors.New("the handle was revoked, and is never given out again")
	case order < 0:
		return fmt.Errorf("generation %.40s follows %.40s", record.Generation, seen.Generation)
	case order == 0 && record != seen:
		return fmt.Errorf("its DID or status changed within generation %.40s", seen.Generation)
	}

	r.handleRecords.Set(record.Handle, record)

	return nil
}

// rememberRevoked records a 410, which has no generation, so that no active record can return.
func (r *Resolver) rememberRevoked(handle did.Handle) {
	r.mu.Lock()
	defer r.mu.Unlock()

	seen, _ := r.handleRecords.GetIfPresent(handle)
	seen.Status = did.HandleRevoked
	r.handleRecords.Set(handle, seen)
}

// weighHandleRecord estimates the bytes that a record holds.
func weighHandleRecord(_ did.Handle, record did.HandleRecord) uint32 {
	return uint32(512 + len(record.DID.String()) + len(record.Generation)) //nolint:gosec // about 32 KiB at most
}
