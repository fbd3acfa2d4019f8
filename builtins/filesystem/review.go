package filesystem

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

// maxPreview bounds a diff; the request shows the call's own arguments whole.
const maxPreview = 64 << 10

// reviewRead must open the file, whose content may show it to be a secret. The read then takes that very file.
func (s *server) reviewRead(_ context.Context, raw json.RawMessage) (tools.Review, error) {
	var opened io.Closer
	review, err := s.reviewLook(raw, func(name string) bool {
		file, info, err := s.files.Open(name)
		if err == nil {
			opened = openFile{file, info}
		}
		return errors.Is(err, guard.ErrSecret)
	})
	review.Opened = opened
	return review, err
}

// reviewList asks only for a folder: a script's fs.stat passes the gate as this tool too.
func (s *server) reviewList(_ context.Context, raw json.RawMessage) (tools.Review, error) {
	return s.reviewLook(raw, func(name string) bool {
		info, err := s.files.Stat(name)
		return err == nil && info.IsDir() && s.files.IsSecret(name, guard.Read)
	})
}

// reviewSearch never asks for a secret, since a search skips those.
func (s *server) reviewSearch(_ context.Context, raw json.RawMessage) (tools.Review, error) {
	return s.reviewLook(raw, func(string) bool { return false })
}

func (s *server) reviewLook(raw json.RawMessage, isSecret func(name string) bool) (tools.Review, error) {
	args, err := tools.Decode[pathArgs](raw)
	if err != nil {
		return tools.Review{}, err
	}
	secret := isSecret(args.Path.String())
	if roots := s.files.Roots(); len(roots) == 1 && !secret {
		return tools.Review{Scope: roots[0]}, nil
	}
	place, err := s.files.Locate(args.Path.String(), guard.Read)
	review := tools.Review{Scope: place.Root}
	if secret {
		review.MustAsk, review.Fingerprint = guard.SecretReason(place.Path), func() string { return place.Path }
	}
	return review, err
}

func (s *server) reviewWrite(_ context.Context, raw json.RawMessage) (tools.Review, error) {
	args, err := tools.Decode[struct {
		Path      userPath
		Content   *string // a script that writes bytes, or makes a folder, gives none
		Encoding  string
		Operation operation
	}](raw, "path")
	if err != nil {
		return tools.Review{}, err
	}
	review, err := s.review(args.Operation.access(), args.Path)
	if args.Content != nil {
		review.Preview = func() string {
			plan, err := s.planWrite(writeArgs{args.Path, *args.Content, args.Encoding, args.Operation})
			if err != nil && args.Operation == appending {
				return unifiedDiff(args.Path, "", *args.Content)
			}
			if !plan.shown && args.Operation != appending {
				return fmt.Sprintf("Replaces all of %s, whose content cannot be shown.", args.Path)
			}
			return unifiedDiff(args.Path, plan.before, plan.after)
		}
	}
	return review, err
}

func (s *server) reviewEdit(ctx context.Context, raw json.RawMessage) (tools.Review, error) {
	args, err := tools.Decode[editArgs](raw, "path", "old", "new")
	if err != nil {
		return tools.Review{}, err
	}
	review, err := s.review(guard.Write, args.Path)
	if err != nil {
		return review, err
	}
	change, err := s.planEdit(args)
	if err == nil {
		review.Preview = func() string { return unifiedDiff(args.Path, change.before, change.after) }
	} else if tools.CallerOf(ctx).Guest || errors.Is(err, guard.ErrSecret) {
		err = nil // failing unasked would tell what the file holds
	}
	return review, s.withLookalike(err)
}

func (s *server) reviewMove(_ context.Context, raw json.RawMessage) (tools.Review, error) {
	args, err := tools.Decode[moveArgs](raw, "from", "to")
	if err != nil {
		return tools.Review{}, err
	}
	return s.review(guard.Unlink, args.From, args.To)
}

func (s *server) reviewRemove(_ context.Context, raw json.RawMessage) (tools.Review, error) {
	args, err := tools.Decode[struct {
		Path      userPath
		Recursive bool // a script's fs.rm passes the gate as this tool
	}](raw, "path")
	if err != nil {
		return tools.Review{}, err
	}
	review, err := s.review(guard.Unlink, args.Path)
	if err == nil && args.Recursive && guard.HoldsRepository(s.files.Abs(args.Path.String())) {
		review.MustAsk = i18n.Format("%s holds a git repository", args.Path.String())
	}
	return review, err
}

// review describes a change to these paths.
func (s *server) review(access guard.Access, names ...userPath) (tools.Review, error) {
	var review tools.Review
	var places []guard.Place
	for _, name := range names {
		place, err := s.files.Locate(name.String(), access)
		if err != nil {
			return tools.Review{}, err
		}
		if place.Guarded {
			review.MustAsk = i18n.Format("%s is protected: it decides what the agent or git runs", place.Path)
		} else if s.files.IsSecret(name.String(), access) {
			review.MustAsk = guard.SecretReason(place.Path)
		}
		if review.Scope == "" || review.Scope == place.Root {
			review.Scope = place.Root
		} else {
			review.Scope += " to " + place.Root
		}
		places = append(places, place)
	}
	review.Fingerprint = func() string { return s.fingerprint(places) }
	return review, nil
}

// fingerprint covers where the paths lead and what is there.
func (s *server) fingerprint(places []guard.Place) string {
	hash := sha256.New()
	for _, place := range places {
		_, _ = fmt.Fprintln(hash, place.Path)
		info, err := os.Lstat(place.Path)
		if err != nil {
			continue
		}
		_, _ = fmt.Fprintln(hash, info.Mode(), info.Size())
		// Saving the same content again is no change. Where that cannot be read, the time must do.
		if data, err := s.files.ReadFile(place.Path, maxFile); err == nil {
			hash.Write(data)
		} else {
			_, _ = fmt.Fprintln(hash, info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func unifiedDiff(name userPath, before, after string) string {
	label := oneLine(name.String())
	_, text, _ := strings.Cut(string(diff.Diff(label, []byte(before), label, []byte(after))), "\n")
	if len(text) > maxPreview {
		return tools.Clip(text, maxPreview) + fmt.Sprintf("\n[The diff goes on for %d bytes.]", len(text)-maxPreview)
	}
	return strings.ToValidUTF8(text, "?")
}
