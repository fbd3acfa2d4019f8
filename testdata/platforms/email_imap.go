package platforms

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// imapSession is one connection. It knows only the commands that leave the inbox as it is, and fails the test on others.
type imapSession struct {
	*Email
	conn                 net.Conn
	out                  strings.Builder
	loggedIn, identified bool
	// known is how many mails the client has been told of, and idling the tag of its IDLE.
	known  int
	idling string
}

func (e *Email) serveIMAP(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		s := &imapSession{Email: e, conn: conn}
		e.Set(func() {
			e.sessions[conn] = true
			s.say("* OK ready")
		})
		go s.read()
		go s.write()
	}
}

func (s *imapSession) say(format string, args ...any) { fmt.Fprintf(&s.out, format+"\r\n", args...) }

func (s *imapSession) read() {
	for lines := bufio.NewScanner(s.conn); lines.Scan(); {
		s.Set(func() { s.handle(lines.Text()) })
	}
	s.Set(func() { delete(s.sessions, s.conn) })
	_ = s.conn.Close()
}

func (s *imapSession) write() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.sessions[s.conn] {
		if s.idling != "" {
			s.announce()
		}
		text := s.out.String()
		if s.out.Reset(); text == "" {
			s.changed.Wait()
			continue
		}
		s.mu.Unlock()
		_, _ = s.conn.Write([]byte(text))
		s.mu.Lock()
	}
}

func (s *imapSession) announce() {
	if s.known != len(s.inbox) {
		s.known = len(s.inbox)
		s.say("* %d EXISTS", s.known)
	}
}

func (s *imapSession) handle(line string) {
	tag, command, _ := strings.Cut(line, " ")
	verb, args, _ := strings.Cut(strings.TrimPrefix(command, "UID "), " ")
	switch {
	case line == "DONE":
		tag, s.idling = s.idling, ""
	case verb == "CAPABILITY":
		s.say("* CAPABILITY IMAP4rev1 SASL-IR AUTH=XOAUTH2%s%s", map[bool]string{true: " ID"}[s.NeedsID], map[bool]string{false: " IDLE"}[s.NoIdle])
	case verb == "LOGIN" || verb == "AUTHENTICATE":
		credential := strings.ReplaceAll(args, `"`, "")
		if response, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(args, "XOAUTH2 ")); err == nil {
			credential = string(response)
		}
		if s.loggedIn = s.accepts(credential); !s.loggedIn {
			s.say("%s NO [AUTHENTICATIONFAILED] %q is wrong", tag, credential)
			return
		}
	case verb == "ID" && s.NeedsID && s.loggedIn:
		s.identified = true
		s.say(`* ID ("name" "Coremail")`)
	case verb == "EXAMINE" && s.NeedsID && !s.identified:
		s.say("%s NO EXAMINE Unsafe Login", tag)
		return
	case verb == "EXAMINE" && s.loggedIn: // with no UIDNEXT, as at NetEase
		s.known = len(s.inbox)
		s.say("* %d EXISTS\r\n* OK [UIDVALIDITY %d] valid", s.known, s.validity)
	case verb == "FETCH" && s.loggedIn && !strings.Contains(args, "BODY["):
		s.fetch(args, strings.HasPrefix(command, "UID "))
	case verb == "IDLE" && !s.NoIdle:
		s.idling, s.watched = tag, true
		s.say("+ idling")
		return
	case verb == "NOOP":
		s.watched = s.watched || s.NoIdle
		s.announce()
	default:
		s.fake.t.Errorf("the IMAP server refuses %q", line)
		s.hangUpAll()
	}
	s.say("%s OK done", tag)
}

func (s *imapSession) fetch(args string, byUID bool) {
	set, items, _ := strings.Cut(args, " ")
	from, _ := strconv.Atoi(strings.TrimSuffix(set, ":*"))
	for i, m := range s.inbox[:min(s.known, len(s.inbox))] {
		number := map[bool]int{true: m.uid, false: i + 1}[byUID]
		if inRange := strings.HasSuffix(set, ":*") && (number > from || i == s.known-1); number != from && !inRange { // * is the newest, even below from
			continue
		}
		header, _, _ := strings.Cut(m.raw, "\r\n\r\n")
		switch {
		case strings.Contains(items, "BODY.PEEK[HEADER]"):
			s.say("* %d FETCH (UID %d BODY[HEADER] {%d}\r\n%s\r\n\r\n)", i+1, m.uid, len(header)+4, header)
		case strings.Contains(items, "BODY.PEEK[]"):
			s.calls["download"]++
			s.say("* %d FETCH (UID %d BODY[] {%d}\r\n%s)", i+1, m.uid, len(m.raw), m.raw)
		default:
			s.say(`* %d FETCH (UID %d RFC822.SIZE %d INTERNALDATE "%s")`, i+1, m.uid, len(m.raw), m.arrived.Format("02-Jan-2006 15:04:05 -0700"))
		}
	}
}
