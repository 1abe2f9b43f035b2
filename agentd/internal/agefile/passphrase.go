package agefile

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

// normalForm is the spelling that new files are sealed with: every kind of space
// is a plain one, accents are composed, and no space is at either end.
//
// These are the mappings of RFC 8265's OpaqueString, without its list of barred
// characters. Unlike NFKC they keep what keyboards type, such as µ and ², so the
// age command opens a file with the same keystrokes.
func normalForm(passphrase string) string {
	spaced := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return r
	}, passphrase)

	return norm.NFC.String(strings.TrimSpace(spaced))
}

// checkNewPassphrase refuses a passphrase that its owner could not type again.
func checkNewPassphrase(passphrase string) error {
	switch {
	case strings.TrimSpace(passphrase) == "":
		return fmt.Errorf("%w: it is empty", ErrUnusablePassphrase)
	case !utf8.ValidString(passphrase):
		return fmt.Errorf("%w: it is not UTF-8; save its file as UTF-8, or set the terminal to that",
			ErrUnusablePassphrase)
	case strings.ContainsRune(passphrase, utf8.RuneError):
		// Any other unreadable character in its place would open the file too.
		return fmt.Errorf("%w: it has U+FFFD, the mark of text that was not UTF-8; type it again",
			ErrUnusablePassphrase)
	}

	return nil
}

// spellings returns the forms of a passphrase that a file may be sealed with, the likeliest
// first. The age command and earlier versions of didwba seal with the bytes as they were typed.
func spellings(passphrase string) []string {
	given := strings.TrimSpace(passphrase)
	if !utf8.ValidString(given) {
		return []string{given}
	}

	normal := normalForm(given)
	decomposed := norm.NFD.String(normal)
	candidates := []string{
		normal,
		given,
		decomposed,
		strings.ReplaceAll(normal, " ", "\u00a0"),
		strings.ReplaceAll(decomposed, " ", "\u00a0"),
	}

	// The passphrase may come from a file that was in Windows-1252 then, and is in UTF-8 now.
	windows, err := charmap.Windows1252.NewEncoder().String(normal)
	if err == nil {
		candidates = append(candidates, windows)
	}

	var distinct []string
	for _, candidate := range candidates {
		if candidate != "" && !slices.Contains(distinct, candidate) {
			distinct = append(distinct, candidate)
		}
	}

	return distinct
}
