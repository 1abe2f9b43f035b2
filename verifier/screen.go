package verifier

import (
	"net/http"
	"reflect"
	"runtime"
	"strings"

	"github.com/didwba/didwba/did"
)

// screen refuses a DID that no rule could admit, before its document costs a fetch.
func (v *Verifier) screen(id did.DID) *Refusal {
	if v.config.MayAdmit == nil {
		return nil
	}

	if err := v.config.MayAdmit(id); err != nil {
		const detail = "this server's policy does not allow this DID any request"
		return refuse(http.StatusForbidden, ForbiddenDID, detail).because(err)
	}

	return nil
}

// defaultMayAdmit returns the default of [Config.MayAdmit], which may be nil.
//
// This module's authorizers can be asked about a DID alone: they take a nil request
// to mean "any request". An authorizer from elsewhere must never be asked that way,
// because [Authorizer] promises it an authenticated caller and a request.
func defaultMayAdmit(authorize Authorizer) func(did.DID) error {
	if !acceptsNilRequest(authorize) {
		return nil
	}

	return func(id did.DID) error {
		_, err := authorize(Caller{DID: id}, nil)
		return err
	}
}

// acceptsNilRequest reports whether authorize is one of this module's authorizers.
//
// It goes by the function's name, because no type can tell. Config.Authorize has a
// func type so that it takes a function literal, and a method value such as a policy's
// Authorize has that same type and gives no access to its receiver.
//
// A name that is not recognised admits nobody extra: the DID is then refused by
// Authorize, after its document has been fetched. Tests fail if a name below is stale.
func acceptsNilRequest(authorize Authorizer) bool {
	function := runtime.FuncForPC(reflect.ValueOf(authorize).Pointer())
	name := strings.TrimSuffix(function.Name(), "-fm") // The name of a method value has this suffix.

	thisPackage := reflect.TypeFor[Verifier]().PkgPath()

	switch name {
	case thisPackage + ".allowList.authorize",
		thisPackage + ".allowedPrefix.authorize",
		thisPackage + "/policy.(*Policy).Authorize",
		thisPackage + "/policy.(*Policy).Admit":
		return true
	default:
		return false
	}
}
