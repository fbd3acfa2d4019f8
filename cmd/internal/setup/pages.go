package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"mcp-agent/cmd/internal/doctor"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/terminals/web"
)

// ForPages returns what connects models for the Settings page.
func ForPages(inForce *config.Live, save web.Save) web.Models { return pageModels{inForce, save} }

type pageModels struct {
	config *config.Live
	save   web.Save
}

func (pageModels) Providers() (list []web.Provider) {
	for _, p := range providers {
		list = append(list, web.Provider{Name: p.name, Address: p.address, TakesKey: p.variable != ""})
	}
	return list
}

// chosen returns the model that a form describes. A key that was not typed is used only at the address that it is for.
func (m pageModels) chosen(choice web.ModelChoice) (model config.Model, p provider, err error) {
	if choice.Provider < 0 || choice.Provider >= len(providers) {
		return model, p, fmt.Errorf("there is no provider number %d", choice.Provider)
	}
	cfg := m.config.Get()
	address, addressErr := cleanAddress(choice.Address)
	key, keyErr := cleanKey(cfg.Expand(choice.Key))
	p, model = providers[choice.Provider], modelOf(cfg, choice.Alias)
	if address != model.BaseURL {
		model = config.DefaultModel()
		model.BaseURL, model.Stream = address, true
		if address == cfg.LLM.BaseURL {
			model = cfg.LLM
		}
	}
	if address == p.address {
		model.APIKey = cmp.Or(model.APIKey, strings.TrimSpace(cfg.Variable(p.variable)))
	}
	model.APIKey, model.API, model.Model = cmp.Or(key, model.APIKey), cmp.Or(p.api, model.API), cmp.Or(strings.TrimSpace(choice.Model), model.Model)
	return model, p, cmp.Or(addressErr, keyErr)
}

func (m pageModels) List(ctx context.Context, choice web.ModelChoice) ([]string, error) {
	model, _, err := m.chosen(choice)
	if err != nil {
		return nil, err
	}
	return listModels(ctx, model)
}

func (m pageModels) Connect(ctx context.Context, choice web.ModelChoice) (trial web.ModelTrial, err error) {
	model, p, err := m.chosen(choice)
	if err != nil {
		return trial, err
	}
	finding := doctor.TryModel(ctx, model)
	trial = web.ModelTrial{Detail: logs.Clean(finding.Detail), Doubtful: finding.Status == doctor.Doubtful}
	if finding.Status == doctor.Failing {
		return trial, errors.New(trial.Detail)
	}
	if choice.Alias == "" {
		trial.Warnings = overrides(m.config.Get(), model)
	}
	return trial, m.save(ctx, func(config.File) error { return writeModel(m.config.Get(), choice.Alias, model, p) })
}
