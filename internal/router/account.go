package router

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// engineVariables are the inherited ones that choose the machine on which a server acts.
var engineVariables = strings.Fields(`DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG
	CONTAINER_HOST CONTAINER_CONNECTION CONTAINERD_ADDRESS CONTAINERD_NAMESPACE`)

// Account implements [gate.Account]. The digest has a key, so that no one who sees it can test guesses at a password.
func (s *source) Account() string {
	router, cfg := s.entry.router, s.resolved.Config
	key, keyErr := router.opts.AccountKey()
	signIn, signInErr := router.pool.SignInID(cfg)
	if keyErr != nil || signInErr != nil {
		key = keyOfThisProcess
	}
	digest := hmac.New(sha256.New, []byte(key))
	_, _ = fmt.Fprintf(digest, "account %q %q %q %q %q %q %q %q", grantIdentity(s.resolved),
		cfg.Env, cfg.Headers, cfg.HeadersHelper, cfg.OAuth.ClientID, cfg.OAuth.ClientSecret, cfg.TLS.Cert, signIn)
	for _, name := range engineVariables {
		_, _ = fmt.Fprintf(digest, " %q", cfg.Inherited[name])
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

// keyOfThisProcess stands in where the state cannot be read. No stored answer fits it.
var keyOfThisProcess = rand.Text()

func noAccountKey() (string, error) { return "", nil }
