package gateway

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
)

const (
	hexSecret    = "9f2c41d7e08b6a35c1f47d920be86a53d04c7f19a2e6b8d3571c0e94fa6b2d87"
	base64Secret = "q3Zr+8vKx1/TnB7mYw0pLd5sHc9aEu2JgF4iR#oN6tA="
)

func secretsIn(t *testing.T, text string) ([][]byte, error) {
	config := Config{SecretFile: filepath.Join(t.TempDir(), "secrets"), CheckSecret: RefuseGuessable}
	save(config.SecretFile, text)

	return config.readSecrets()
}

func TestCommentsInTheSecretsFileAreSkipped(t *testing.T) {
	for _, text := range []string{
		"# gateway token secrets, newest first\n" + hexSecret + "\n" + base64Secret,
		"\ufeff  ####################################\r\n" + hexSecret + "\t# since May\r\n\r\n" + base64Secret + " #old\r\n",
		"#" + strings.ToUpper(hexSecret) + "\r" + hexSecret + "\r" + base64Secret + "\r#",
	} {
		secrets, err := secretsIn(t, text)
		if got := fmt.Sprintf("%s", secrets); err != nil || got != "["+hexSecret+" "+base64Secret+"]" {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}

func TestLineThatIsNoRandomSecretIsRefused(t *testing.T) {
	for line, cause := range map[string]string{
		"// gateway token secrets, newest first":   "space",
		"; gateway token secrets, newest first":    "space",
		"$(openssl rand -hex 32) $(and some more)": "space",
		"-----BEGIN OPENSSH PRIVATE KEY-----":      "space",
		"<<<<<<<HEAD":                              "shorter",
		hexSecret + "\u200b":                       "ASCII",
		strings.Repeat("=", 40):                    "repeats",
		strings.Repeat("0123456789abcdef", 4):      "repeats",
		strings.Repeat("password", 4):              "repeats",
		"abcdefghijklmnopqrstuvwxyz0123456789":     "counts up",
		"change-me-to-a-long-random-secret-123":    "words",
		"${DIDWBA_GATEWAY_TOKEN_SECRET_VALUE}":     "words",
		"/run/secrets/didwba/gateway-tokens.txt":   "words",
		"ReplaceThisWithYourOwnRandomSecret":       "words",
	} {
		_, err := secretsIn(t, hexSecret+"\n\n"+line+"\n")
		if err == nil || !strings.Contains(err.Error(), "line 3") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want line 3 and %q", line, err, cause)
		} else if strings.Contains(err.Error(), line) || strings.Contains(err.Error(), hexSecret) {
			t.Errorf("the error quotes the file: %v", err)
		}
	}

	if _, err := secretsIn(t, "# nothing but a comment, and a long one too\n"); err == nil {
		t.Error("a file with no secret passed")
	}
}

func TestRandomSecretsAreNotCalledGuessable(t *testing.T) {
	const (
		digits = "0123456789"
		lower  = "abcdefghijklmnopqrstuvwxyz"
		upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	)
	random := rand.New(rand.NewPCG(1, 2))

	for _, alphabet := range []string{
		digits, digits + "abcdef", lower, upper + "234567", lower + upper + digits, lower + upper + digits + "-_",
	} {
		for range 5000 {
			secret := make([]byte, minSecretLength)
			for i := range secret {
				secret[i] = alphabet[random.IntN(len(alphabet))]
			}

			if err := RefuseGuessable(string(secret)); err != nil {
				t.Errorf("%s %v", secret, err)
			}
		}
	}
}
