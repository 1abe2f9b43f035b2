package doctor

import "fmt"

// A verdict is a [Step] without its name.
type verdict struct {
	status Status
	seen   string
	fix    string
}

func passed(format string, args ...any) verdict {
	return verdict{status: OK, seen: fmt.Sprintf(format, args...)}
}

func warned(format string, args ...any) verdict {
	return verdict{status: Warn, seen: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) verdict {
	return verdict{status: Fail, seen: fmt.Sprintf(format, args...)}
}

func skipped(format string, args ...any) verdict {
	return verdict{status: Skip, seen: fmt.Sprintf(format, args...)}
}

// withFix adds what to do. Every warning and every failure has a fix.
func (v verdict) withFix(format string, args ...any) verdict {
	v.fix = fmt.Sprintf(format, args...)

	return v
}

// atMostWarning turns a failure into a warning.
func (v verdict) atMostWarning() verdict {
	if v.status == Fail {
		v.status = Warn
	}

	return v
}
