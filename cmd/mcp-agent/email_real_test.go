package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

type realMailRig struct {
	*platforms.MailServers
	*harness.Folder
	t *testing.T
}

func (r realMailRig) configure(imap, smtp, more string) {
	r.Write("mcp-agent.toml", channelBase+fmt.Sprintf("[[terminals]]\ntype = 'email'\naddress = %q\nowner = %q\nimap = %q\nsmtp = %q\n%s\n",
		platforms.AgentAddress, platforms.OwnerAddress, imap, smtp, more))
}

func (r realMailRig) await(text string) (found platforms.Mail) {
	r.t.Helper()
	harness.Eventually(r.t, "a mail with "+text, func() bool {
		return slices.ContainsFunc(r.Inbox(platforms.OwnerAddress), func(m platforms.Mail) bool { found = m; return strings.Contains(m.Text, text) })
	})
	return found
}

func TestEmailOnRealDovecotAndPostfix(t *testing.T) {
	t.Parallel()
	r := realMailRig{platforms.NewMailServers(t), newChannelFolder(t, ""), t}
	r.Env = append(r.Env, r.Trust)
	password := fmt.Sprintf("password = %q\n", platforms.MailPassword)
	keys := password + fmt.Sprintf("dns = %q", r.DNS)
	r.Send(r.Genuine("from before the first start"))

	r.configure("imap://"+r.IMAP, "smtp://"+r.SMTP, keys)
	mustHold(t, r.Run("doctor").String(), "logged in to 127.0.0.1 and 127.0.0.1", "proved by DKIM")
	r.configure(r.IMAPS, r.SMTPS, "password = 'wrong-s3cr3t'")
	mustHold(t, r.Run("doctor").String(), "refused the login", "app password")

	r.configure(r.IMAPS, r.SMTPS, keys)
	agent := r.Start()
	agent.Until("the first look at the inbox", func() bool { return strings.Contains(logSoFar(r.Folder), "mail is read from now on") })
	r.Send(r.Draft("forged", "Authentication-Results: mx.agent.test; dmarc=pass header.from=people.test"))
	r.Send(r.Genuine("你好\n.\n..dots", "Subject: =?gb2312?B?zsq68g==?="))
	first := r.await("heard: Subject: 问候\n\n你好\n.\n..dots")
	subject, _ := first.Subject()
	mustEqual(t, "the subject", subject, "Re: 问候")
	agent.Expect("it has no DKIM signature of people.test")

	// The inbox is renumbered while the agent is stopped, with one mail still to be read.
	agent.Kill()
	r.Send(r.Genuine("while you were away", first.Reply()...))
	r.Doveadm("mailbox", "update", "-u", platforms.AgentAddress, "--uid-validity", "7", "INBOX")
	r.configure("imap://"+r.IMAP, "smtp://"+r.SMTP, keys)
	agent = r.Start()
	r.await("heard: while you were away")
	mustHold(t, logSoFar(r.Folder), "the server has renumbered the inbox")

	// Sieve leaves our marked mail unanswered. It does answer an unmarked one, and that answer is ignored.
	r.GoOnHoliday()
	r.Send(r.Genuine("one more", first.Reply()...))
	r.await("heard: one more")
	mustHold(t, r.Log(), "discarding vacation response to auto-submitted message")
	r.SendAs(platforms.AgentAddress, platforms.OwnerAddress, r.Draft("unmarked", "From: "+platforms.AgentAddress, "To: "+platforms.OwnerAddress))
	agent.Until("the holiday reply", func() bool {
		return strings.Contains(logSoFar(r.Folder), "a machine sent it: Auto-Submitted")
	})

	r.Send(r.Genuine("the last", first.Reply()...))
	r.await("heard: the last")
	mustEqual(t, "the owner's mails", len(r.Inbox(platforms.OwnerAddress)), 5)
	mustEqual(t, "the turns", len(r.Events("--type", "chat.message")), 4)
	mustEqual(t, "mails marked as read", r.Doveadm("search", "-u", platforms.AgentAddress, "SEEN"), "")
	platforms.WantNoSecret(t, "the output", agent.Stop().String()+logSoFar(r.Folder))
}
