package audit_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/audit"
)

// Audit a site that has only an llms.txt.
func Example() {
	mux := http.NewServeMux()
	mux.HandleFunc("/llms.txt", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "# Hat shop") })

	server := httptest.NewServer(mux)
	defer server.Close()

	ctx := context.Background()
	target := server.URL

	// A public site needs only the zero config.
	config := client.Config{AllowPrivate: []string{"127.0.0.1"}}

	report, err := audit.Run(ctx, config, target)
	if err != nil {
		log.Panic(err)
	}

	fmt.Println("score", report.Score)
	for _, signal := range report.FirstFixes() {
		fmt.Println(signal.ID, signal.Status)
	}
	// Output:
	// score 11
	// actions.callable fail
	// anp.present fail
	// a2a.present fail
	// awas.present fail
	// didwba.challenge fail
}
