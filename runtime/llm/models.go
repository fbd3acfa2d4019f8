package llm

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/llm/provider"
)

// ListModels returns the sorted names of the models at the address of a value of Request.Model.
func (c *Client) ListModels(ctx context.Context, alias string) ([]string, error) {
	e, err := c.endpoint(alias)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	api := apis[e.API]
	settings := openai.DefaultConfig("")
	settings.BaseURL, settings.HTTPClient = strings.TrimSuffix(api.Address(e.base), api.path), authorizer{c.http, e, api.API}
	list, err := openai.NewClientWithConfig(settings).ListModels(ctx)
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // The wrapper quotes the address with its query.
	}
	if refusal, ok := errors.AsType[*openai.APIError](err); ok && refusal.HTTPStatusCode == http.StatusUnauthorized {
		return nil, i18n.Errorf("the server refused the key: %s", e.printable(refusal.Message))
	} else if err != nil {
		return nil, i18n.Errorf("the server did not list its models; check its address, and that it is running: %s", e.printable(err.Error()))
	}
	var names []string
	for _, model := range list.Models {
		names = append(names, e.printable(model.ID))
	}
	slices.Sort(names)
	return names, nil
}

// authorizer sends go-openai's requests as an endpoint's own are sent.
type authorizer struct {
	http     *http.Client
	endpoint *endpoint
	api      provider.API
}

func (a authorizer) Do(req *http.Request) (*http.Response, error) {
	a.endpoint.authorize(req, a.api)
	return a.http.Do(req)
}
