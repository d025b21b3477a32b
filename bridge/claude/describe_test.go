package claude

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestAServerThatNeverDescribesIsWaitedForOnce(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		<-r.Context().Done()
	}))
	defer server.Close()
	api := testkit.Must(New(Credentials{Key: "dummy", BaseURL: server.URL}))
	var catalog Catalog
	for range 2 {
		testkit.Equal(t, string(catalog.Describe(t.Context(), api, "mine")), "")
	}
	testkit.Equal(t, asked.Load(), 1)
}

func TestAnAliasIsTheModelThatTheAPINames(t *testing.T) {
	api := testkit.Must(New(Credentials{Key: "dummy"}))
	testkit.Expect(t, api.Model("ours", nil, nil).NotClaude, "the model to count as not Claude")
	testkit.Equal(t, api.Model("ours", nil, []byte(`{"id":"claude-haiku-4-5-20251001"}`)), LookUp("claude-haiku-4-5", nil))
}
