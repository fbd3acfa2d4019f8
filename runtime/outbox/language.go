package outbox

import (
	"cmp"
	"context"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
)

// These are the folders of the settings with the language of each terminal's pages, and of each chat's last words.
const (
	pageLanguages = "page_language"
	chatLanguages = "chat_language"
)

func (o *Outbox) loadLanguages(ctx context.Context) error {
	for _, folder := range []string{pageLanguages, chatLanguages} {
		stored, err := o.store.SettingsUnder(ctx, folder)
		if err != nil {
			return err
		}
		for name, language := range stored {
			o.languages.Store(folder+"/"+name, i18n.Language(language))
		}
	}
	return nil
}

func (o *Outbox) noted(folder, name string) i18n.Language {
	stored, _ := o.languages.Load(folder + "/" + name)
	language, _ := stored.(i18n.Language)
	return language
}

// note keeps a language. If the store fails, it holds until the agent stops.
func (o *Outbox) note(ctx context.Context, folder, name string, language i18n.Language) {
	o.languages.Store(folder+"/"+name, language)
	_ = o.store.SetSetting(ctx, folder+"/"+name, string(language))
}

// Language returns the one in which the agent itself speaks in a chat, or with none to the owner. It does not use the store.
func (o *Outbox) Language(chat string) i18n.Language {
	chat = o.resolve(chat)
	return cmp.Or(o.noted(pageLanguages, TerminalOf(chat)), i18n.Language(o.config.Get().Agent.Language), o.noted(chatLanguages, chat), i18n.English)
}

// NotePageLanguage sets the language of a terminal's chats to that of a page which is in use. "" changes nothing.
func (o *Outbox) NotePageLanguage(ctx context.Context, terminal string, language i18n.Language) {
	if language != "" && language != o.noted(pageLanguages, terminal) {
		o.note(ctx, pageLanguages, terminal, language)
	}
}

// NoteWords learns a chat's language from what a person has written there. A slash command tells nothing.
func (o *Outbox) NoteWords(ctx context.Context, chat, text string) {
	if _, _, isCommand := events.SplitCommand(text); isCommand {
		return
	}
	if language := i18n.Guess(text); language != "" && language != cmp.Or(o.noted(chatLanguages, chat), i18n.English) {
		o.note(ctx, chatLanguages, chat, language)
	}
}

// ChatLanguages returns what NoteWords has learnt, by chat, for a process that does not work the outbox.
func ChatLanguages(ctx context.Context, db *store.Store) (map[string]string, error) {
	return db.SettingsUnder(ctx, chatLanguages)
}
