package guard

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestSpentBudgetHoldsBackOnlyLargeCalls(t *testing.T) {
	// With a context that has ended, a call that would wait fails instead.
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	var budget Budget
	first, second, third := budget.Open(), budget.Open(), budget.Open()
	if err := errors.Join(first.Take(ended, budgetSize), second.Take(ended, MaxBody), second.Take(ended, MaxBody), third.Take(ended, freeSize)); err != nil {
		t.Fatal("a call within the budget, the one overdraft or a small call waited:", err)
	}
	if first.Take(ended, 1) == nil || third.Take(ended, 1) == nil {
		t.Fatal("a second call overdrew")
	}
	taken := make(chan error)
	go func() { taken <- third.Take(t.Context(), MaxBody) }()
	second.Close()
	if err := errors.Join(<-taken, second.Take(ended, MaxBody)); err != nil {
		t.Fatal(err)
	}
	first.Close()
	if third.Close(); budget.held != 0 {
		t.Errorf("%d bytes are still held", budget.held)
	}
}

func TestResponseCountsAgainstTheShare(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 1<<20)) }))
	defer site.Close()
	share := new(Budget).Open()
	request, _ := http.NewRequestWithContext(WithShare(t.Context(), share), http.MethodGet, site.URL, nil)
	response, err := Network{Private: true}.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || share.held != 1<<20 {
		t.Errorf("the share holds %d bytes; %v", share.held, err)
	}
}
