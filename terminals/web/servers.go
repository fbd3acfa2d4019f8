package web

import (
	"context"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/tools/mcpclient/oauth"
)

var serverFields = fields{
	"name": textField, "endpoint": textField, "description": textField, "args": listField, "cwd": textField,
	"env": variablesField, "headers": headersField, "allowed_tools": listField, "denied_tools": listField, "oauth": tableField,
}

func (s *Server) addServer(ctx context.Context, values map[string]string) (any, error) {
	keys, err := s.changes(entryForm{Values: values}, nil, serverFields)
	if err != nil {
		return nil, err
	}
	return nil, s.Save(ctx, func(file config.File) error {
		_, err := file.AddServers([]config.Entry{{Keys: keys}}, false)
		return err
	})
}

func writtenServer(file config.File, name string) (config.Written, error) {
	written, err := file.Written()
	if err == nil && written.Server(name) == nil {
		err = i18n.Errorf("there is no longer a server named %s", name)
	}
	return written.Server(name), err
}

func (s *Server) openServer(_ context.Context, body named) (any, error) {
	entry, err := writtenServer(s.service.Config.Get().FileToEdit(), body.Name)
	return s.openEntry(body.Name, entry, serverFields), err
}

func (s *Server) editServer(ctx context.Context, form entryForm) (any, error) {
	return nil, s.Save(ctx, func(file config.File) error {
		entry, err := writtenServer(file, form.Name)
		if err != nil {
			return err
		}
		changes, err := s.changes(form, entry, serverFields)
		if err != nil {
			return err
		}
		if name, renamed := changes["name"]; renamed && name == nil {
			delete(changes, "name")
		} else if renamed {
			err = s.checkNoRuleNames(form.Name)
		}
		if err != nil {
			return err
		}
		return file.SetServerKeys(form.Name, changes)
	})
}

// checkNoRuleNames refuses to take a server out from under the rules that hold it back.
func (s *Server) checkNoRuleNames(server string) error {
	rules := s.service.Config.Get().Approval
	for _, rule := range slices.Concat(rules.Deny, rules.Ask) {
		if strings.HasPrefix(rule, server+".") {
			return i18n.Errorf("the rule %q under [approval] would no longer apply: keep the name, or change both in the config", rule)
		}
	}
	return nil
}

func (s *Server) importServers(ctx context.Context, body struct {
	Text    string
	OnClash config.Clash `json:"on_clash"`
}) (any, error) {
	var report []config.Imported
	err := s.Save(ctx, func(file config.File) (err error) {
		report, err = s.service.Config.Get().Import(file, config.ImportSource{Name: "the text", Text: body.Text, OnClash: body.OnClash})
		return err
	})
	return map[string]any{"servers": report}, err
}

func (s *Server) enableServer(ctx context.Context, body switched) (any, error) {
	return nil, s.Save(ctx, func(file config.File) error { return file.SetServerKeys(body.Name, map[string]any{"enabled": body.On}) })
}

func (s *Server) removeServer(ctx context.Context, body named) (any, error) {
	return nil, s.Save(ctx, func(file config.File) error { return file.RemoveServer(body.Name) })
}

func (s *Server) retryServer(_ context.Context, body named) (any, error) {
	if !s.service.Clients.Health(body.Name).Starting {
		s.service.Clients.Restart(body.Name)
	}
	return nil, nil
}

func (s *Server) loginToServer(ctx context.Context, body named) (any, error) {
	servers := s.service.Config.Get().Servers
	index, err := config.FindServer(servers, body.Name)
	if err != nil {
		return nil, err
	}
	if !servers[index].Remote() {
		return nil, i18n.Errorf("%s is not a remote server, so it has no login", body.Name)
	}
	return s.logins.begin(ctx, "server "+body.Name, func(ctx context.Context, person Person) error {
		return s.service.Clients.Login(ctx, servers[index], person.OAuth(oauth.UsualPort))
	}), nil
}
