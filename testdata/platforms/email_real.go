package platforms

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"net/smtp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

// MailServers are real Dovecot and Postfix on loopback, with a mailbox for every address of the two test domains.
// They look up no name, and Postfix has no SMTP client, so no mail can leave.
type MailServers struct {
	*Signer
	Trust string
	// The ports with TLS at once, and those with STARTTLS. Postfix takes other people's mail on SMTP too.
	IMAPS, SMTPS, IMAP, SMTP string

	dir string
}

const dovecotConfig = `
base_dir = DIR/run
state_dir = DIR/state
log_path = DIR/dovecot.log
hostname = mx.agent.test
protocols = imap lmtp
listen = 127.0.0.1
ssl = required
ssl_cert = <DIR/cert.pem
ssl_key = <DIR/key.pem
auth_mechanisms = plain login xoauth2
auth_failure_delay = 0
mail_location = maildir:~/mail
mail_fsync = never
mailbox_idle_check_interval = 1s
recipient_delimiter = +
submission_host = SMTP_ADDRESS
passdb {
  driver = static
  args = password=PASSWORD
}
userdb {
  driver = static
  args = uid=nobody gid=nogroup home=DIR/home/%u allow_all_users=yes
}
service imap-login {
  inet_listener imap {
    port = IMAP_PORT
  }
  inet_listener imaps {
    port = IMAPS_PORT
  }
}
service auth {
  unix_listener DIR/auth {
    mode = 0666
  }
}
service anvil {
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
protocol lmtp {
  mail_plugins = sieve
}
plugin {
  sieve = file:~/holiday.sieve
}
`

const postfixConfig = `
compatibility_level = 3.6
queue_directory = DIR/queue
data_directory = DIR/data
maillog_file = DIR/postfix.log
maillog_file_prefixes = DIR
myhostname = mx.agent.test
mydestination =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
alias_maps =
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
smtpd_relay_restrictions = reject_unauth_destination
default_transport = error
relay_transport = error
local_transport = error
virtual_mailbox_domains = agent.test people.test
virtual_transport = lmtp:unix:DIR/run/lmtp
smtpd_tls_security_level = may
smtpd_tls_chain_files = DIR/key.pem DIR/cert.pem
smtpd_tls_auth_only = yes
smtpd_sasl_auth_enable = yes
smtpd_sasl_type = dovecot
smtpd_sasl_path = DIR/auth
in_flow_delay = 0
`

const postfixServices = `
SMTP_ADDRESS inet n - n - - smtpd
SMTPS_ADDRESS inet n - n - - smtpd -o smtpd_tls_wrappermode=yes
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
tlsmgr unix - - n 1000? 1 tlsmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
proxymap unix - - n - - proxymap
error unix - - n - - error
retry unix - - n - - error
lmtp unix - - n - - lmtp
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
`

// NewMailServers starts them. They need root, from which they step down.
func NewMailServers(t testing.TB) *MailServers {
	dovecot, postfix := harness.Need(t, "/usr/sbin/dovecot"), harness.Need(t, "/usr/lib/postfix/sbin/master")
	if os.Geteuid() != 0 {
		harness.Lack(t, "root")
	}
	dir, err := os.MkdirTemp("", "mail") // the servers' users cannot enter t.TempDir
	harness.Check(t, err)
	free := func() string { return fmt.Sprint("127.0.0.1:", harness.FreePort(t)) }
	m := &MailServers{Signer: NewSigner(t), dir: dir, IMAPS: free(), SMTPS: free(), IMAP: free(), SMTP: free()}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(m.read("dovecot.log"), m.read("postfix.log"))
		}
		_ = os.RemoveAll(dir)
	})
	m.writeConfig()
	m.run("sh", "-ec", `chmod 755 .; install -d -o nobody home; install -d -o postfix data; mkdir queue queue/pid; cd queue
		install -d -o postfix -m 700 private public incoming active deferred defer bounce trace corrupt hold flush`)
	for _, command := range [][]string{{dovecot, "-F", "-c", dir + "/dovecot.conf"}, {postfix, "-d", "-c", dir}} {
		server := harness.Start(t, exec.Command(command[0], command[1:]...))
		t.Cleanup(func() { server.Stop() })
		server.Until("its port", func() bool {
			conn, err := net.Dial("tcp", map[string]string{dovecot: m.IMAP, postfix: m.SMTP}[command[0]])
			return err == nil && conn.Close() == nil
		})
	}
	return m
}

func (m *MailServers) writeConfig() {
	source := httptest.NewUnstartedServer(nil)
	source.TLS = new(tls.Config)
	source.StartTLS()
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	harness.Check(m.t, err)
	m.Trust = trust(m.t, source)
	m.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	m.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw})))
	port := func(address string) string { return strings.TrimPrefix(address, "127.0.0.1:") }
	fill := strings.NewReplacer("DIR", m.dir, "PASSWORD", MailPassword, "SMTP_ADDRESS", m.SMTP, "SMTPS_ADDRESS", m.SMTPS,
		"IMAP_PORT", port(m.IMAP), "IMAPS_PORT", port(m.IMAPS))
	m.write("dovecot.conf", fill.Replace(dovecotConfig))
	m.write("main.cf", fill.Replace(postfixConfig))
	m.write("master.cf", fill.Replace(postfixServices))
	m.run("touch", "-d", "1 minute ago", "main.cf") // Postfix waits while that is new
}

func (m *MailServers) write(name, content string) {
	harness.Check(m.t, os.WriteFile(filepath.Join(m.dir, name), []byte(content), 0o644))
}

func (m *MailServers) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(m.dir, name))
	return string(content)
}

func (m *MailServers) run(command ...string) string {
	m.t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = m.dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		m.t.Fatalf("%q: %v\n%s", command, err, output)
	}
	return string(output)
}

// Doveadm runs that program, and returns what it prints.
func (m *MailServers) Doveadm(args ...string) string {
	return m.run(append([]string{"doveadm", "-c", m.dir + "/dovecot.conf"}, args...)...)
}

// Send hands Postfix a mail for the agent, and waits until it is in the inbox.
func (m *MailServers) Send(raw string) { m.SendAs(OwnerAddress, AgentAddress, raw) }

// SendAs is Send with any envelope.
func (m *MailServers) SendAs(from, to, raw string) {
	m.t.Helper()
	before := len(m.files(to))
	client, err := smtp.Dial(m.SMTP)
	harness.Check(m.t, err)
	defer client.Close()
	harness.Check(m.t, client.Mail(from))
	harness.Check(m.t, client.Rcpt(to))
	data, err := client.Data()
	harness.Check(m.t, err)
	fmt.Fprint(data, raw)
	harness.Check(m.t, data.Close())
	harness.Eventually(m.t, "the mail's delivery", func() bool { return len(m.files(to)) > before })
}

// files are named for the time of their delivery.
func (m *MailServers) files(address string) []string {
	paths, _ := filepath.Glob(filepath.Join(m.dir, "home", address, "mail", "[nc][eu][wr]", "*"))
	slices.SortFunc(paths, func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) })
	return paths
}

// Inbox returns the mails of an address that no client reads.
func (m *MailServers) Inbox(address string) (mails []Mail) {
	for _, path := range m.files(address) {
		raw, err := os.ReadFile(path)
		harness.Check(m.t, err)
		mails = append(mails, ReadMail(m.t, raw))
	}
	return mails
}

// GoOnHoliday has the owner's mailbox answer mail with a holiday reply, unless that is marked as automatic.
func (m *MailServers) GoOnHoliday() {
	m.write("home/"+OwnerAddress+"/holiday.sieve", `require "vacation"; vacation :subject "Away" "I am on holiday.";`)
}

// Log is what Dovecot has logged.
func (m *MailServers) Log() string { return m.read("dovecot.log") }
