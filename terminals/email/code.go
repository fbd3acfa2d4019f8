package email

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
)

// approvalLine is what the owner must write to approve a request. Its code is good for that request alone, and shows
// that whoever writes it has read the owner's mail.
func (a *account) approvalLine(ctx context.Context, request int64) (line, code string, err error) {
	key, err := a.channel.Service.Store.Token(ctx, "email_code_key", "")
	mac := hmac.New(sha256.New, []byte(key))
	fmt.Fprint(mac, request)
	code = base32.StdEncoding.EncodeToString(mac.Sum(nil))[:8]
	return fmt.Sprintf("/approve %d %s", request, code), code, err
}

const codeAdvice = i18n.Text("By mail, an approval needs its code. To approve, reply with only this line:\n\n")

// Confirm lets /approve ID pass only with the request's code, which it takes out.
func (a *account) Confirm(ctx context.Context, command string) (confirmed, refusal string, err error) {
	word, rest, _ := events.SplitCommand(command)
	if !strings.EqualFold(word, "approve") {
		return command, "", nil
	}
	args := strings.Fields(rest)
	var request int64
	if len(args) > 0 {
		request, _ = strconv.ParseInt(strings.TrimPrefix(args[0], "#"), 10, 64) // 0 is refused below
	}
	if request <= 0 {
		return "", i18n.From(ctx).T("Nothing was approved. By mail, write /approve ID CODE, as the request shows it."), nil
	}
	line, code, err := a.approvalLine(ctx, request)
	if err != nil {
		return "", "", err
	}
	at := slices.IndexFunc(args, func(arg string) bool { return strings.EqualFold(arg, code) })
	if at < 1 {
		return "", i18n.From(ctx).T("Nothing was approved. %s", codeAdvice) + line, nil
	}
	return "/approve " + strings.Join(slices.Delete(args, at, at+1), " "), "", nil
}
