package form_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/didwba/didwba/client/form"
)

// Preview a submission, have it approved, and send it.
func Example() {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><form method=post><input name=email type=email><button>Subscribe</button></form>`)
	}))
	defer site.Close()
	ctx := context.Background()

	bridge, err := form.New(form.Config{HTTP: site.Client()})
	if err != nil {
		log.Panic(err)
	}

	submission := form.Submission{URL: site.URL, OperationID: "action_1_1", Input: []byte(`{"email": "a@example.com"}`)}
	preview, err := bridge.Prepare(ctx, submission)
	if err != nil {
		log.Panic(err)
	}

	// Show the preview, and ask for approval.
	fmt.Println(preview.Label, preview.Request.Method, preview.Bindings.EntryNames)

	receipt, err := bridge.Submit(ctx, submission, preview.ApprovalBindingDigest)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(receipt.Dispatch, receipt.Outcome)

	// Output:
	// Subscribe POST [email]
	// response_received unverified
}
