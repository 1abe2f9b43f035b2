package terminal

import (
	"errors"
	"fmt"
)

// The exit statuses, other than 0.
const (
	ExitFailed      = 1
	ExitUsage       = 2
	ExitRefused     = 3
	ExitUnsupported = 4
	ExitApproval    = 5
)

// A Failure adds an exit status or a next step to an error. Either may be left out.
type Failure struct {
	Err    error
	Status int
	Hint   string
}

func (f Failure) Error() string { return f.Err.Error() }

func (f Failure) Unwrap() error { return f.Err }

// WithStatus sets the exit status that an error leads to.
func WithStatus(err error, status int) error {
	return Failure{Err: err, Status: status}
}

// WithHint adds a next step, which is printed on its own line below the error.
func WithHint(err error, format string, args ...any) error {
	return Failure{Err: err, Hint: fmt.Sprintf(format, args...)}
}

// Reported is the error of a command that has printed its own message. Its value is the exit status.
type Reported int

func (r Reported) Error() string { return fmt.Sprint("exit status ", int(r)) }

// Report prints an error with all of its hints, and returns the exit status. If several
// failures in the chain have a status, the one nearest to the cause decides.
func (u *UI) Report(err error) int {
	if err == nil {
		return 0
	}

	if status, ok := errors.AsType[Reported](err); ok {
		return int(status)
	}

	u.Notef("error: %v", err)

	status := ExitFailed

	for {
		failure, ok := errors.AsType[Failure](err)
		if !ok {
			return status
		}

		if failure.Hint != "" {
			u.Notef("hint: %s", failure.Hint)
		}

		if failure.Status != 0 {
			status = failure.Status
		}

		err = failure.Err
	}
}
