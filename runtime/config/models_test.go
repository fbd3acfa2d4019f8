package config

import (
	"strings"
	"testing"
)

func TestAPIAndPriceStayWithTheirAddressAndModel(t *testing.T) {
	isolate(t)
	c := load(t, `
[llm]
api = "anthropic"
reasoning_effort = "high"
price = { input = 2, output = 10, cached_input = 0.2 }
[models.same]
stream = true
[models.repriced]
price = { input = 1, output = 1 }
[models.sibling]
model = "other"
[models.elsewhere]
base_url = "http://127.0.0.1:1/v1"
`)
	price := Price{Input: new(2.0), Output: new(10.0), CachedInput: new(0.2)}
	for alias, want := range map[string][]any{
		"same":      {APIAnthropic, "high", price},
		"repriced":  {APIAnthropic, "high", Price{Input: new(1.0), Output: new(1.0)}},
		"sibling":   {APIAnthropic, "high", Price{}},
		"elsewhere": {"", "high", Price{}},
	} {
		model := c.Models[alias]
		equal(t, []any{model.API, model.ReasoningEffort, model.Price}, want)
	}
}

func TestABadAPIOrPriceIsRefused(t *testing.T) {
	isolate(t)
	for line, want := range map[string]string{
		`api = "antropic"`:                    `did you mean "anthropic"`,
		`price = { input = 2 }`:               "needs input and output",
		`price = { input = 2, output = -1 }`:  "cannot be less than 0",
		`price = { input = 2, outputs = 10 }`: `did you mean "output"`,
		`price = 2`:                           "must be a table",
	} {
		if _, err := Load(Options{File: newFile(t, "[llm]\n"+line)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
