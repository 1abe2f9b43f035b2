package verifier

import (
	"net/http"
	"reflect"
	"runtime"
	"strings"

	"github.com/didwba/didwba/did"
)

// screenFor returns the default of [Config.MayAdmit]: a question to authorize if it
// is one of this module's, or else nil.
//
// Ours take a nil request to mean "any request", and then fetch nothing. Anyone
// else's must see only authenticated callers. A func has no type to tell the two
// apart, so its name does. A name that is not known costs fetches and nothing more.
func screenFor(authorize Authorizer) func(did.DID) error {
	fullName := runtime.FuncForPC(reflect.ValueOf(authorize).Pointer()).Name()
	thisPackage := reflect.TypeFor[Verifier]().PkgPath()

	switch strings.TrimSuffix(fullName, "-fm") { // the compiler's mark of a method value
	case thisPackage + ".allowList.authorize",
		thisPackage + ".allowedPrefix.authorize",
		thisPackage + "/policy.(*Policy).Authorize",
		thisPackage + "/policy.(*Policy).Admit":
		return func(id did.DID) error {
			_, err := authorize(Caller{DID: id}, nil)
			return err
		}
	default:
		return nil
	}
}

// screen refuses a DID that no rule could admit, before it costs a fetch.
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
