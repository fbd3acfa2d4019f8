package email

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/emersion/go-message/mail"

	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/channel"
)

// Each thread is a chat of its own. The chat with no thread has what the agent sends unasked, and the replies
// to that. A thread is found by ids alone: those of our mails name it, so it outlasts the store's record of recent mail.

const (
	threadLength = 12
	// mostReferences keeps the header short. The first id, and the latest, are those that mail programs need.
	mostReferences = 20
)

// messageID is the same at every try of a mail, so that a reader's program shows two copies as one.
func (a *account) messageID(key, thread string) string {
	return "mcp-agent." + strings.TrimSuffix(key+"."+thread, ".") + "@" + domainOf(a.address)
}

var ownID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^mcp-agent\.[0-9a-f]{32}(?:\.([0-9a-f]{12}))?@`)
})

// ownThread reads a messageID.
func ownThread(id string) (thread string, ours bool) {
	match := ownID().FindStringSubmatch(id)
	if match == nil {
		return "", false
	}
	return match[1], true
}

// threadOf finds a mail's thread by the newest of its references that is known, and else begins one.
func (a *account) threadOf(ctx context.Context, sender string, references []string, id string) (thread string, known bool, err error) {
	for _, reference := range slices.Backward(references) {
		if thread, ours := ownThread(reference); ours {
			return thread, true, nil
		}
		row, err := a.channel.Service.Store.ChannelMessage(ctx, a.channel.Name, storedID(sender, reference))
		if err != nil || row.Seq != 0 {
			return channel.ThreadOf(row.Chat), true, err
		}
	}
	if len(references) > 0 {
		id = references[0]
	}
	return digest(id)[:threadLength], false, nil
}

// referencesOf returns the ids of the mails before this one, oldest first.
func referencesOf(header mail.Header) []string {
	references, _ := header.MsgIDList("References") // it returns those before a malformed one
	parents, _ := header.MsgIDList("In-Reply-To")
	if len(parents) > 0 && !slices.Contains(references, parents[0]) {
		references = append(references, parents[0])
	}
	return trimReferences(references)
}

func trimReferences(ids []string) []string {
	const longestID = 900 // an id cannot be folded, and a line ends at 998
	ids = slices.DeleteFunc(ids, func(id string) bool { return len(id) > longestID })
	if len(ids) > mostReferences {
		ids = slices.Delete(ids, 1, len(ids)-mostReferences+1)
	}
	return ids
}

// parent is what a reply needs of the mail that it answers. That mail's own id ends References.
type parent struct {
	Subject    string
	References []string
}

func subjectOf(header mail.Header) string {
	const longest = 1000
	subject, _ := header.Subject() // which gives one that cannot be decoded as it stands
	return tools.Clip(oneLine(subject), longest)
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\ufffd"), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

var (
	replyPrefixes = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^((re|aw|sv|回复|答复|回覆)(\[\d+\])? ?[:：] *)+`)
	})
	forwardPrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(fwd?|wg|tr|rv|enc|转发|轉寄) ?[:：]`) })
)

func isReply(subject string) bool   { return replyPrefixes().MatchString(subject) }
func isForward(subject string) bool { return forwardPrefix().MatchString(subject) }

func replySubject(subject string) string {
	return strings.TrimSpace("Re: " + replyPrefixes().ReplaceAllString(subject, ""))
}
