package platforms

import (
	"net/http"
	"slices"
)

// feishuReading is what the app needs a scope to read.
type feishuReading struct {
	// Scopes are those that are granted. At first they are those of docs/feishu.md.
	Scopes  []string
	bundles map[string][]object
}

func (f *Feishu) openReading() {
	f.Scopes = []string{"im:message.p2p_msg:readonly", "im:message.group_at_msg:readonly", "im:message:send_as_bot", "im:resource", "im:message:readonly"}
	f.bundles = map[string][]object{}
	f.api("GET /application/v6/scopes", func(w http.ResponseWriter, _ *http.Request) {
		// Neither a scope that awaits approval nor one for acting as a user counts.
		scopes := []object{{"scope_name": "im:message", "grant_status": 2, "scope_type": "tenant"}, {"scope_name": "im:message", "grant_status": 1, "scope_type": "user"}}
		for _, name := range f.Scopes {
			scopes = append(scopes, object{"scope_name": name, "grant_status": 1, "scope_type": "tenant"})
		}
		feishuData(w, object{"scopes": scopes})
	})
	f.api("GET /im/v1/messages/{id}", func(w http.ResponseWriter, r *http.Request) {
		if f.mayRead(w) {
			feishuData(w, object{"items": f.bundles[r.PathValue("id")]})
		}
	})
}

func (f *Feishu) mayRead(w http.ResponseWriter) bool {
	may := slices.Contains(f.Scopes, "im:message:readonly") || slices.Contains(f.Scopes, "im:message")
	if !may {
		answer(w, http.StatusBadRequest, object{"code": 99991672, "msg": "One of the following scopes is required: [im:message, im:message:readonly]"})
	}
	return may
}

// SayKind sends the owner's message of any type. A merge_forward has the items inside.
func (f *Feishu) SayKind(kind, content string, items ...map[string]any) {
	f.Set(func() {
		id := f.newID("om_")
		f.chats[id], f.bundles[id] = Owner, append([]object{{"message_id": id, "msg_type": kind, "body": object{"content": content}}}, items...)
		f.dispatch(id, "im.message.receive_v1", object{
			"sender":  object{"sender_id": object{"open_id": Owner}, "sender_type": "user"},
			"message": object{"message_id": id, "chat_id": "oc_with_" + Owner, "chat_type": "p2p", "message_type": kind, "content": content},
		})
	})
}
