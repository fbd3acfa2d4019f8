package web

import (
	"context"
	"maps"
	"slices"

	"mcp-agent/runtime/config"
)

// Models connects the agent to models. No answer of it holds a key.
type Models interface {
	Providers() []Provider
	// List asks the server of a choice for its models.
	List(context.Context, ModelChoice) ([]string, error)
	// Connect tries a model, and saves it only if it has answered.
	Connect(context.Context, ModelChoice) (ModelTrial, error)
}

// Provider is a company or a program that serves models. Address is "" if it has no usual one.
type Provider struct {
	Name     string `json:"name"`
	Address  string `json:"address"`
	TakesKey bool   `json:"takes_key"`
}

// ModelChoice is the form for a model.
type ModelChoice struct {
	// Alias is that of a model under [models], or "" for the main one.
	Alias    string
	Provider int
	// With no Key, the one that the config has for that Address is used.
	Address, Key, Model string
}

// ModelTrial is what a model that has answered showed.
type ModelTrial struct {
	Detail string `json:"detail"`
	// Doubtful is set if it may not be able to call tools.
	Doubtful bool     `json:"doubtful"`
	Warnings []string `json:"warnings"`
}

type modelCard struct {
	Alias   string `json:"name"`
	Model   string `json:"model"`
	Address string `json:"address"`
	HasKey  bool   `json:"has_key"`
}

// readSettings is the view of the models and the channels.
func (s *Server) readSettings() (any, error) {
	cfg := s.service.Config.Get()
	hide, _ := s.masks()
	card := func(alias string, model config.Model) modelCard {
		return modelCard{alias, hide.Replace(model.Model), hide.Replace(model.BaseURL), model.APIKey != ""}
	}
	models := []modelCard{card("", cfg.LLM)}
	for _, alias := range slices.Sorted(maps.Keys(cfg.Models)) {
		models = append(models, card(alias, cfg.Models[alias]))
	}
	return map[string]any{
		"models": models, "providers": s.Models.Providers(), "channels": s.channelCards(), "platforms": s.platforms(),
		"first_run": cfg.File == "", "folder": cfg.Dir,
	}, nil
}

func (s *Server) unmasked(choice ModelChoice) ModelChoice {
	_, restore := s.masks()
	choice.Address, choice.Model = restore.Replace(choice.Address), restore.Replace(choice.Model)
	return choice
}

func (s *Server) listModels(ctx context.Context, choice ModelChoice) (any, error) {
	names, err := s.Models.List(ctx, s.unmasked(choice))
	hide, _ := s.masks()
	for i, name := range names {
		names[i] = hide.Replace(name)
	}
	return orEmpty(names), err
}

func (s *Server) connectModel(ctx context.Context, choice ModelChoice) (any, error) {
	return s.Models.Connect(ctx, s.unmasked(choice))
}

func (s *Server) removeModel(ctx context.Context, body named) (any, error) {
	return nil, s.Save(ctx, func(file config.File) error { return file.RemoveTable([]string{"models", body.Name}) })
}
