package policy

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// Strangers choose the paths, so the work on one is bounded.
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
	path, _, _ := strings.Cut(target, "?")
	switch {
	case strings.HasPrefix(path, "/"):
		return path, nil
	case path == "*": // the server as a whole
		return "/", nil
	}
	scheme, rest, ok := strings.Cut(path, "://")
	host, path, _ := strings.Cut(rest, "/")
	if !ok || !strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "https") || strings.ContainsAny(host, `#\`) {
		return "", errTarget
	}
	return "/" + path, nil
}

// readings appends to an empty slice every path that an upstream may take this
// one for. Servers differ in which rewrites they make and in what order, and may
// stand one behind another, so it applies each to every result until nothing is new.
func readings(all []string, path string) ([]string, error) {
	all = append(all, path)
	size := len(path)
	for i := 0; i < len(all); i++ {
		if plain(all[i]) {
			continue
		}
		for _, rewrite := range rewrites() {
			if size > maxReadingBytes || len(all) > maxReadings {
				return nil, errAmbiguous
			}
			if next := rewrite(all[i]); next != all[i] && !slices.Contains(all, next) {
				all, size = append(all, next), size+len(next)
			}
		}
	}
	return all, nil
}

// plain reports that no rewrite changes a path.
func plain(path string) bool {
	return plainPunctuation(path) && replaceLookalikes(path) == path
}

// plainPunctuation is [plain] for the ASCII characters of a path.
func plainPunctuation(path string) bool {
	for i := range len(path) {
		switch c := path[i]; {
		case c == '%', c == '\\', c == ';', c == '?', c == '#', c < ' ':
			return false
		case c == '/' && i > 0 && path[i-1] == '/', c == ' ' && path[i-1] == '/':
			return false
		case (c == '.' || c == ' ') && (i+1 == len(path) || path[i+1] == '/'):
			return false
		}
	}
	return true
}

// structural are the characters whose escapes some servers decode and others keep.
const structural = `./\;%`

// rewrites each take a path that starts with a slash, and return one that is
// shorter, has fewer backslashes or lookalikes, or is the same.
func rewrites() [17]func(string) string {
	return [...]func(string) string{
		func(p string) string {
			return decode(p, func(c byte) bool { return strings.IndexByte(structural, c) < 0 })
		},
		func(p string) string { return decode(p, func(c byte) bool { return c == '.' }) },
		func(p string) string { return decode(p, func(c byte) bool { return c == '/' }) },
		func(p string) string { return decode(p, func(c byte) bool { return c == '\\' }) },
		func(p string) string { return decode(p, func(c byte) bool { return c == ';' }) },
		func(p string) string { return decode(p, func(c byte) bool { return c == '%' }) },
		func(p string) string { return strings.ReplaceAll(p, `\`, "/") },
		func(p string) string { return before(p, "#") },
		func(p string) string { return before(p, "?") },
		func(p string) string { return before(p, "\x00") },
		decodeWideEscapes,
		replaceLookalikes,
		dropParameters,
		trimSegments,
		mergeSlashes,
		dropAuthority,
		resolveDots,
	}
}

// decode replaces the escapes of the wanted bytes, and leaves broken ones alone.
func decode(path string, wanted func(byte) bool) string {
	var out strings.Builder
	done := 0
	for i := strings.IndexByte(path, '%'); i >= 0 && i+2 < len(path); i++ {
		if path[i] != '%' || !isHex(path[i+1]) || !isHex(path[i+2]) {
			continue
		}
		if c, _ := strconv.ParseUint(path[i+1:i+3], 16, 8); wanted(byte(c)) {
			out.Grow(len(path) - done)
			out.WriteString(path[done:i])
			out.WriteByte(byte(c))
			done = i + 3
		}
	}
	if done == 0 {
		return path
	}
	out.WriteString(path[done:])
	return out.String()
}

func isHex(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'f' }

func before(s, end string) string {
	s, _, _ = strings.Cut(s, end)
	return s
}

// dropParameters reads /a;v=1/b as /a/b, as servlet containers do.
func dropParameters(path string) string {
	return mapSegments(path, func(s string) string { return before(s, ";") })
}

// trimSegments drops the spaces around a segment and the dots after a name,
// which some routers and Windows file names ignore.
func trimSegments(path string) string {
	return mapSegments(path, func(s string) string {
		s = strings.TrimFunc(s, func(r rune) bool { return r <= ' ' })
		if name := strings.TrimRight(s, ". "); name != "" {
			return name
		}
		return s
	})
}

// mapSegments allocates only if a segment changes.
func mapSegments(path string, f func(string) string) string {
	for segment := range strings.SplitSeq(path, "/") {
		if f(segment) != segment {
			segments := strings.Split(path, "/")
			for i := range segments {
				segments[i] = f(segments[i])
			}
			return strings.Join(segments, "/")
		}
	}
	return path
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
	_, path, _ = strings.Cut(strings.TrimLeft(path, "/"), "/")
	return "/" + path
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
		case "..":
			kept = kept[:max(len(kept)-1, 0)]
		default:
			kept = append(kept, segment)
		}
	}
	return "/" + strings.Join(kept, "/")
}
