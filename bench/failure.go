package main

import (
	"errors"
	"fmt"
)

// A failure ends a row by a panic, which [catchFailure] turns back into an error. No row can go on
// after an error, so this keeps error handling out of the code that is timed.
type failure struct {
	err error
}

// errNeeded marks a row that this machine cannot run. Such a row does not fail the run.
var errNeeded = errors.New("is needed")

// check ends the row if err is not nil.
func check(err error) {
	if err != nil {
		panic(failure{err: err})
	}
}

// must is [check] for a call with a result.
func must[T any](value T, err error) T {
	check(err)

	return value
}

// failf ends the row with an error.
func failf(format string, args ...any) {
	check(fmt.Errorf(format, args...))
}

// skipFor ends the row because the machine lacks something.
func skipFor(missing string) {
	failf("%s %w", missing, errNeeded)
}

// catchFailure runs work, and returns the failure that ends it, if one does.
func catchFailure(work func()) (err error) {
	defer func() {
		recovered := recover()
		if recovered == nil {
			return
		}

		failed, ok := recovered.(failure)
		if !ok {
			panic(recovered)
		}

		err = failed.err
	}()

	work()

	return nil
}
