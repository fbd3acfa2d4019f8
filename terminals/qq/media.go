package qq

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"mcp-agent/terminals/channel"
)

const (
	fileImage = 1
	fileVideo = 2
	fileOther = 4
	// largestInline stays under 5 MB once it is base64.
	largestInline = 3 << 20
	// largestShown is the most that QQ takes as an image or a video. Anything larger goes as a file.
	largestShown = 20 << 20
	// headBytes is what md5_10m covers.
	headBytes = 10002432
)

// Download goes through media_proxy_url.
func (b *Bot) Download(ctx context.Context, media channel.Media) ([]byte, error) {
	address := media.URL
	if !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") {
		scheme, _, _ := strings.Cut(b.base, "//")
		address = scheme + "//" + strings.TrimPrefix(address, "//")
	}
	return channel.Fetch(ctx, b.media, address)
}

func fileType(file channel.File) int {
	if len(file.Data) > largestShown {
		return fileOther
	}
	return cmp.Or(map[string]int{"image/png": fileImage, "image/jpeg": fileImage, "video/mp4": fileVideo}[file.MIME()], fileOther)
}

// upload returns the file_info, which holds only for this chat and for a while; so each try uploads again.
func (b *Bot) upload(ctx context.Context, to channel.Address, file channel.File) (string, error) {
	body := map[string]any{"file_type": fileType(file), "file_name": file.Name, "file_data": file.Data, "srv_send_msg": false}
	if len(file.Data) > largestInline {
		id, err := b.uploadParts(ctx, to, file)
		if err != nil {
			return "", err
		}
		body = map[string]any{"upload_id": id}
	}
	var answer struct {
		Info string `json:"file_info"`
	}
	request := channel.Post(pathOf(to)+"/files", body)
	request.Timeout = channel.MediaTimeout
	err := b.call(ctx, request, &answer)
	return answer.Info, err
}

// part's numbers may be strings, and count from 0 or from 1.
type part struct {
	Index json.Number
	URL   string `json:"presigned_url"`
}

func (p part) index() int64 {
	index, _ := p.Index.Int64()
	return index
}

func md5Hex(data []byte) string { return fmt.Sprintf("%x", md5.Sum(data)) }

func (b *Bot) uploadParts(ctx context.Context, to channel.Address, file channel.File) (id string, err error) {
	var plan struct {
		ID        string      `json:"upload_id"`
		BlockSize json.Number `json:"block_size"`
		Parts     []part
	}
	if err := b.call(ctx, channel.Post(pathOf(to)+"/upload_prepare", map[string]any{
		"file_type": fileType(file), "file_name": file.Name, "file_size": len(file.Data),
		"md5": md5Hex(file.Data), "sha1": fmt.Sprintf("%x", sha1.Sum(file.Data)), "md5_10m": md5Hex(file.Data[:min(len(file.Data), headBytes)]),
	}), &plan); err != nil {
		return "", err
	}
	size, _ := plan.BlockSize.Int64()
	blocks := slices.Collect(slices.Chunk(file.Data, int(max(size, 1<<10))))
	if len(blocks) != len(plan.Parts) {
		return "", channel.Failf(channel.Unexplained, "QQ's plan of %d parts of %d bytes does not fit %s", len(plan.Parts), size, file.Name)
	}
	slices.SortFunc(plan.Parts, func(a, b part) int { return cmp.Compare(a.index(), b.index()) })
	for i, block := range blocks {
		response, err := channel.Request{Method: http.MethodPut, URL: plan.Parts[i].URL, Body: block, Timeout: channel.MediaTimeout}.Do(ctx, b.media)
		if err != nil {
			return "", err
		}
		if response.Status >= http.StatusMultipleChoices {
			return "", channel.Failf(response.Kind(), "QQ's storage answered HTTP %d to a part of %s", response.Status, file.Name)
		}
		finish := channel.Post(pathOf(to)+"/upload_part_finish", map[string]any{
			"upload_id": plan.ID, "part_index": plan.Parts[i].index(), "block_size": len(block), "md5": md5Hex(block),
		})
		if err := channel.Retry(ctx, func() error { return b.call(ctx, finish, nil) },
			func(failure channel.Failure) bool { return failure.Code == codePartPending }); err != nil {
			return "", err
		}
	}
	return plan.ID, nil
}
