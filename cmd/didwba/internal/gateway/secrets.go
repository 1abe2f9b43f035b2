package gateway

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/didwba/didwba/internal/textfile"
)

const (
	maxSecretFileSize = 64 << 10
	minSecretLength   = 32
)

var (
	lineBreak = regexp.MustCompile(`\r\n|\r|\n`)
	// comment needs a space before its #, since a # within a secret is part of the secret.
	comment = regexp.MustCompile(`(^|\s)#.*`)
	// wordOrNumber matches a part of a placeholder: a word in one case, or a short number.
	wordOrNumber = regexp.MustCompile(`^([A-Z]?[a-z]+|[A-Z]+)?[0-9]{0,4}$`)
	// camelCase matches words that are joined by capital letters.
	camelCase = regexp.MustCompile(`^[a-z]*([A-Z][a-z]{2,}|My|To|Is|Of|Me|In|Be|A)+[0-9]*$`)
)

// readSecrets returns the secrets in SecretFile, or nil if there is no file. Its errors never quote a line.
func (c *Config) readSecrets() ([][]byte, error) {
	if c.SecretFile == "" {
		return nil, nil
	}

	text, err := textfile.Read(c.SecretFile, maxSecretFileSize)
	if err != nil {
		return nil, fmt.Errorf("reading the secrets: %w", err)
	}

	var secrets [][]byte
	for i, line := range lineBreak.Split(string(text), -1) {
		uncommented := comment.ReplaceAllString(strings.TrimSpace(line), "")
		secret := strings.TrimSpace(uncommented)
		if secret == "" {
			continue
		}

		if err := c.checkSecret(secret); err != nil {
			return nil, c.secretFileError(fmt.Errorf("line %d %w", i+1, err))
		}
		secrets = append(secrets, []byte(secret))
	}

	if len(secrets) == 0 {
		return nil, c.secretFileError(errors.New("it has none"))
	}

	return secrets, nil
}

func (c *Config) secretFileError(cause error) error {
	return fmt.Errorf("%s must hold one secret a line, as from 'openssl rand -hex 32', but %w", c.SecretFile, cause)
}

// checkSecret returns an error that reads as the rest of a sentence which starts with "line N".
func (c *Config) checkSecret(secret string) error {
	switch {
	case strings.ContainsFunc(secret, unicode.IsSpace):
		return errors.New("has a space in it; start a comment with #")
	case strings.ContainsFunc(secret, func(r rune) bool { return r < '!' || r > '~' }):
		return errors.New("has a character that is not printable ASCII")
	case len(secret) < minSecretLength:
		return fmt.Errorf("is shorter than %d characters", minSecretLength)
	case c.CheckSecret != nil:
		return c.CheckSecret(secret)
	default:
		return nil
	}
}

// RefuseGuessable is a [Config.CheckSecret] for text that a person typed in place of a
// random secret. It cannot prove randomness, and it refuses a random secret of 32
// characters less than once in a million.
func RefuseGuessable(secret string) error {
	switch {
	case repeats(secret):
		return errors.New("repeats itself or counts up, so it is not random")
	case madeOfWords(secret):
		return errors.New("is made of words, so it is not random")
	default:
		return nil
	}
}

// repeats finds text such as "aaaa…", "abcd…" and "secretsecret…".
func repeats(secret string) bool {
	const (
		repeatedLength = 12
		minSteps       = 6
	)

	// steps is the set of differences between neighbouring characters. Random text has many.
	steps := map[byte]bool{}
	for i := 1; i < len(secret); i++ {
		steps[secret[i]-secret[i-1]] = true
	}

	if len(steps) < minSteps {
		return true
	}

	start := secret[:min(len(secret), repeatedLength)]

	return strings.Contains(secret[1:], start)
}

// madeOfWords finds text such as "change-me-…", "${GATEWAY_TOKEN_…}" and "ReplaceThisWith…".
func madeOfWords(secret string) bool {
	parts := strings.FieldsFunc(secret, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })

	words := 0
	for _, part := range parts {
		if !wordOrNumber.MatchString(part) && !camelCase.MatchString(part) {
			return false
		}
		if len(part) >= 3 {
			words++
		}
	}

	isOneCamelCaseRun := len(parts) == 1 && camelCase.MatchString(secret)

	return words >= 3 || isOneCamelCaseRun
}
