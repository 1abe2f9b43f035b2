package policy

// Servers read the same path differently: one decodes %2F, another resolves "..", a third
// drops ";parameters". A "reading" is any path that some server may take a request's path
// for. A request must satisfy the route of every reading.

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// Strangers choose the paths, so the work on one path is limited.
const (
	maxReadings     = 128
	maxReadingBytes = 128 << 10 // of all readings together
)

var (
	errTarget    = errors.New("the request target is not a path or an http(s) URL")
	errAmbiguous = errors.New("the path can be read in too many ways to check them all")
)

// rawPath returns the path of a request target as it was written. It keeps a
// "#", which ends the path for only some servers.
func rawPath(target string) (string, error) {
	target = before(target, "?")

	if strings.HasPrefix(target, "/") {
		return target, nil
	}
	if target == "*" { // This target means the server as a whole.
		return "/", nil
	}

	scheme, rest, isURL := strings.Cut(target, "://")
	host, path, _ := strings.Cut(rest, "/")

	isHTTP := strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")
	if !isURL || !isHTTP || strings.ContainsAny(host, `#\`) {
		return "", errTarget
	}

	return "/" + path, nil
}

// readings appends every reading of path to the slice all. That slice must be empty, and is
// passed in only to save an allocation.
//
// Servers differ in which rewrites they make and in what order, and one may stand behind
// another. So every rewrite is applied to every result, until nothing is new.
func readings(all []string, path string) ([]string, error) {
	all = append(all, path)
	totalSize := len(path)

	for i := 0; i < len(all); i++ { // The loop appends to all.
		reading := all[i]
		if isPlain(reading) {
			continue
		}

		for _, rewrite := range rewrites() {
			if totalSize > maxReadingBytes || len(all) > maxReadings {
				return nil, errAmbiguous
			}

			rewritten := rewrite(reading)
			if rewritten != reading && !slices.Contains(all, rewritten) {
				all = append(all, rewritten)
				totalSize += len(rewritten)
			}
		}
	}

	return all, nil
}

// isPlain is a quick test for a path that no rewrite changes.
func isPlain(path string) bool {
	return hasPlainPunctuation(path) && replaceLookalikes(path) == path
}

// hasPlainPunctuation is [isPlain] for the ASCII characters of a path, which must be
// empty or start with a slash.
func hasPlainPunctuation(path string) bool {
	for i := range len(path) {
		char := path[i]

		switch char {
		case '%', '\\', ';', '?', '#':
			return false
		case '/':
			if startsSegment(path, i) { // The segment is empty.
				return false
			}
		case '.':
			if endsSegment(path, i) {
				return false
			}
		case ' ':
			if startsSegment(path, i) || endsSegment(path, i) {
				return false
			}
		default:
			if char < ' ' {
				return false
			}
		}
	}

	return true
}

func startsSegment(path string, i int) bool {
	return i > 0 && path[i-1] == '/'
}

func endsSegment(path string, i int) bool {
	return i+1 == len(path) || path[i+1] == '/'
}

// structural lists the characters whose escapes some servers decode and others keep.
const structural = `./\;%`

// rewrites returns every change that some server makes to a path. Each takes a path that
// starts with a slash. Its result is shorter, has fewer backslashes or lookalikes, or is
// the same, so repeated rewriting comes to an end.
func rewrites() [17]func(string) string {
	return [...]func(string) string{
		decodeAllButStructural,
		func(path string) string { return decodeOnly(path, '.') },
		func(path string) string { return decodeOnly(path, '/') },
		func(path string) string { return decodeOnly(path, '\\') },
		func(path string) string { return decodeOnly(path, ';') },
		func(path string) string { return decodeOnly(path, '%') },
		func(path string) string { return strings.ReplaceAll(path, `\`, "/") },
		func(path string) string { return before(path, "#") },
		func(path string) string { return before(path, "?") },
		func(path string) string { return before(path, "\x00") },
		decodeWideEscapes,
		replaceLookalikes,
		dropParameters,
		trimSegments,
		mergeSlashes,
		dropAuthority,
		resolveDots,
	}
}

func decodeAllButStructural(path string) string {
	return decode(path, func(char byte) bool { return strings.IndexByte(structural, char) < 0 })
}

func decodeOnly(path string, wanted byte) string {
	return decode(path, func(char byte) bool { return char == wanted })
}

// decode replaces the percent-escapes of the wanted bytes, and leaves broken escapes alone.
func decode(path string, isWanted func(byte) bool) string {
	const width = len("%00")

	first := strings.IndexByte(path, '%')
	if first < 0 {
		return path
	}

	var out strings.Builder
	copied := 0 // how much of path has been written to out

	for i := first; i+width <= len(path); i++ {
		if path[i] != '%' || !isHex(path[i+1]) || !isHex(path[i+2]) {
			continue
		}

		char, _ := strconv.ParseUint(path[i+1:i+width], 16, 8) // Both digits were checked above.
		if !isWanted(byte(char)) {
			continue
		}

		out.Grow(len(path) - copied)
		out.WriteString(path[copied:i])
		out.WriteByte(byte(char))
		copied = i + width
	}

	if copied == 0 {
		return path
	}

	out.WriteString(path[copied:])

	return out.String()
}

func isHex(char byte) bool {
	return ('0' <= char && char <= '9') || ('a' <= char && char <= 'f') || ('A' <= char && char <= 'F')
}

// before returns the text up to the first separator, or all of it if there is none.
func before(text, separator string) string {
	start, _, _ := strings.Cut(text, separator)

	return start
}

// dropParameters reads /a;v=1/b as /a/b, as servlet containers do.
func dropParameters(path string) string {
	return mapSegments(path, func(segment string) string { return before(segment, ";") })
}

// trimSegments drops the spaces around a segment and the dots after a name,
// which some routers and Windows file names ignore.
func trimSegments(path string) string {
	return mapSegments(path, func(segment string) string {
		segment = strings.TrimFunc(segment, func(char rune) bool { return char <= ' ' })

		name := strings.TrimRight(segment, ". ")
		if name == "" { // The segment is all dots, such as "..".
			return segment
		}

		return name
	})
}

// mapSegments applies change to each segment. It allocates only if a segment changes.
func mapSegments(path string, change func(string) string) string {
	anyChanges := false
	for segment := range strings.SplitSeq(path, "/") {
		if change(segment) != segment {
			anyChanges = true
			break
		}
	}
	if !anyChanges {
		return path
	}

	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i] = change(segment)
	}

	return strings.Join(segments, "/")
}

func mergeSlashes(path string) string {
	for strings.Contains(path, "//") {
		path = strings.ReplaceAll(path, "//", "/")
	}

	return path
}

// dropAuthority reads //a/b as the host a and the path /b, as a server does that
// hands the target to a URL parser.
func dropAuthority(path string) string {
	if !strings.HasPrefix(path, "//") {
		return path
	}

	_, afterHost, _ := strings.Cut(strings.TrimLeft(path, "/"), "/")

	return "/" + afterHost
}

// resolveDots removes "." and "..". Unlike path.Clean it keeps empty segments,
// so that /a//../b is /a/b here, and /b after mergeSlashes.
func resolveDots(path string) string {
	if !strings.Contains(path, "/.") {
		return path
	}

	var kept []string
	for segment := range strings.SplitSeq(path[1:], "/") {
		switch segment {
		case ".":
			continue
		case "..":
			if len(kept) > 0 {
				kept = kept[:len(kept)-1]
			}
		default:
			kept = append(kept, segment)
		}
	}

	return "/" + strings.Join(kept, "/")
}
