package redisstore_test

import (
	"context"
	"fmt"
	"log"

	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/redisstore"
)

// Replicas that are given the same Redis admit each request once between them.
func Example() {
	store, err := redisstore.New(context.Background(), redisstore.Config{URL: "redis://localhost:6379"})
	if err != nil {
		log.Print(err)
		return
	}
	defer store.Close()

	v, err := verifier.New(verifier.Config{
		Origins:   []string{"https://api.example.com"},
		Authorize: verifier.AnyCaller,
		Store:     store,
	})
	if err != nil {
		log.Print(err)
		return
	}
	_ = v.Middleware // wrap your handler in this
}

// A bad config is an error at once, and the error does not quote the URL.
func ExampleNew() {
	_, err := redisstore.New(context.Background(), redisstore.Config{URL: "rediss://:secret@localhost?skip_verify=true"})
	fmt.Println(err)
	// Output: redis: skip_verify is refused: trust the server's CA instead
}
