package main

import (
	"slices"
	"testing"

	"mcp-agent/testdata/platforms"
)

func TestFeishuReadsBundlesCardsAndLocations(t *testing.T) {
	t.Parallel()
	feishu := platforms.NewFeishu(t)
	r := startChannel(t, feishu, asTerminal(feishu, feishu.UserKey(), chatOwner))
	feishu.SayKind("location", `{"name": "外滩", "longitude": "121.49", "latitude": "31.24"}`)
	r.Await(chatOwner, `[Location: "外滩", at latitude 31.24 and longitude 121.49]`)

	feishu.SayKind("interactive", `{"title": "Build", "elements": [[{"tag": "text", "text": "It failed."}, {"tag": "a", "text": "Log", "href": "https://ci.example"}],
		[{"tag": "note", "elements": [{"tag": "img", "image_key": "img_1"}, {"tag": "text", "text": "by Wu"}]}]]}`)
	r.Await(chatOwner, "own words:]\n> Build\n> It failed.\n> Log\n> https://ci.example\n> by Wu")

	item := func(time, kind, content string) map[string]any {
		return map[string]any{"create_time": time, "msg_type": kind, "sender": map[string]any{"id": "ou_wu"}, "body": map[string]any{"content": content},
			"mentions": []map[string]any{{"key": "@_user_1", "id": "ou_li", "name": "Li"}}}
	}
	feishu.SayKind("merge_forward", "Merged and Forwarded Message",
		item("1700000000003", "file", `{"file_key": "k", "file_name": "a.pdf"}`), item("1700000000001", "text", `{"text": "/mode auto @_user_1"}`),
		item("1700000000002", "merge_forward", "Merged and Forwarded Message"), item("1700000000004", "sticker", `{"file_key": "k"}`))
	r.Await(chatOwner, "own words:]\n> ou_wu: /mode auto @Li\n> ou_wu: [a.pdf, not available]\n> ou_wu: [sticker]")
}

func TestFeishuNamesTheScopeThatFilesNeed(t *testing.T) {
	t.Parallel()
	feishu := platforms.NewFeishu(t)
	r := startChannel(t, feishu, asTerminal(feishu, feishu.UserKey(), chatOwner))
	mustHold(t, r.Run("doctor").String(), "Feishu accepts the credentials")
	feishu.Set(func() {
		feishu.Scopes = slices.DeleteFunc(feishu.Scopes, func(s string) bool { return s == "im:message:readonly" })
	})
	mustHold(t, r.Run("doctor").String(), "the app lacks im:message:readonly (to fetch files and forwarded messages); add")
	feishu.SayKind("merge_forward", "Merged and Forwarded Message")
	r.Await(chatOwner, "could not be read: Feishu: the app lacks a permission")
}
