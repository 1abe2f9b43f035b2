package keystore_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
)

func ExampleFile() {
	dir, err := os.MkdirTemp("", "keys")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	key, err := did.GenerateKey(did.Ed25519)
	if err != nil {
		log.Panic(err)
	}
	ctx := context.Background()

	store := keystore.NewFile(keystore.FileConfig{Dir: dir, WorkFactor: 2}) // leave WorkFactor out for real keys
	if err := errors.Join(store.Unlock("throwaway"), store.Put(ctx, "alice", key)); err != nil {
		log.Panic(err)
	}
	stored, err := store.Get(ctx, "alice")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("the same key:", stored.Public().Equal(key.Public()))

	store.Lock()
	_, err = store.Get(ctx, "alice")
	fmt.Println("locked:", errors.Is(err, keystore.ErrNeedPassphrase))
	// Output:
	// the same key: true
	// locked: true
}
