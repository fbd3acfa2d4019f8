package weixin

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"mcp-agent/terminals/channel"
)

// The kinds of upload, whose numbers are not those of the items.
const (
	uploadImage = 1
	uploadVideo = 2
	uploadFile  = 3
)

func (b *Bot) cdn() string {
	return strings.TrimRight(cmp.Or(b.settings().CDNBaseURL, defaultCDN), "/")
}

// escape writes a space as the vendor's client does.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func downloadPath(param string) string { return "/download?encrypted_query_param=" + escape(param) }

// Download fetches a file from the CDN and decrypts it.
func (b *Bot) Download(ctx context.Context, media channel.Media) ([]byte, error) {
	if strings.HasPrefix(media.URL, "/") {
		media.URL = b.cdn() + media.URL
	}
	data, err := channel.Fetch(ctx, b.client, media.URL)
	if err != nil || media.Key == "" {
		return data, err
	}
	return decrypt(data, media.Key)
}

// decrypt undoes AES-128-ECB with PKCS#7 in place. The key is base64 of its 16 bytes, or of their hex.
func decrypt(data []byte, encodedKey string) ([]byte, error) {
	damaged := channel.Failf(channel.Refused, "it does not decrypt with the key that came with it")
	key, err := base64.StdEncoding.DecodeString(encodedKey)
	if err == nil && len(key) == 2*aes.BlockSize {
		key, err = hex.DecodeString(string(key))
	}
	if err != nil || len(key) != aes.BlockSize || len(data) == 0 || len(data)%aes.BlockSize != 0 {
		return nil, damaged
	}
	cipher, _ := aes.NewCipher(key) // only a wrong length fails
	for block := range slices.Chunk(data, aes.BlockSize) {
		cipher.Decrypt(block, block)
	}
	padding := int(data[len(data)-1])
	if padding == 0 || padding > aes.BlockSize || !bytes.HasSuffix(data, bytes.Repeat([]byte{byte(padding)}, padding)) {
		return nil, damaged
	}
	return data[:len(data)-padding], nil
}

func encrypt(plain []byte, key [aes.BlockSize]byte) []byte {
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	data := slices.Concat(plain, bytes.Repeat([]byte{byte(padding)}, padding))
	cipher, _ := aes.NewCipher(key[:]) // only a wrong length fails
	for block := range slices.Chunk(data, aes.BlockSize) {
		cipher.Encrypt(block, block)
	}
	return data
}

func randomBlock() (block [aes.BlockSize]byte) {
	_, _ = rand.Read(block[:]) // it never fails
	return block
}

// upload puts a file on the CDN, and returns the item that shows it.
func (b *Bot) upload(ctx context.Context, user string, file channel.File) (*item, error) {
	key, fileKey := randomBlock(), fmt.Sprintf("%x", randomBlock())
	encrypted, hexKey := encrypt(file.Data, key), hex.EncodeToString(key[:])
	media := &cdnMedia{Key: base64.StdEncoding.EncodeToString([]byte(hexKey)), EncryptType: 1}
	kind, shown := uploadFile, &item{Type: itemFile, File: &content{Media: media, FileName: file.Name, Length: strconv.Itoa(len(file.Data))}}
	if file.IsImage() {
		kind, shown = uploadImage, &item{Type: itemImage, Image: &content{Media: media, ImageSize: len(encrypted)}}
	} else if file.MIME() == "video/mp4" {
		kind, shown = uploadVideo, &item{Type: itemVideo, Video: &content{Media: media, VideoSize: len(encrypted)}}
	}
	var place struct {
		URL   string `json:"upload_full_url"`
		Param string `json:"upload_param"`
	}
	if err := b.call(ctx, "getuploadurl", map[string]any{
		"filekey": fileKey, "media_type": kind, "to_user_id": user, "no_need_thumb": true, "aeskey": hexKey,
		"rawsize": len(file.Data), "rawfilemd5": fmt.Sprintf("%x", md5.Sum(file.Data)), "filesize": len(encrypted),
	}, &place); err != nil {
		return nil, err
	}
	request := channel.Request{
		Method: http.MethodPost, Body: encrypted, Header: http.Header{"Content-Type": {"application/octet-stream"}}, Timeout: channel.MediaTimeout,
		URL: cmp.Or(place.URL, b.cdn()+"/upload?encrypted_query_param="+escape(place.Param)+"&filekey="+fileKey),
	}
	return shown, channel.Retry(ctx, func() (err error) {
		media.Param, err = b.store(ctx, request)
		return err
	}, func(failure channel.Failure) bool { return failure.Kind == channel.Temporary })
}

// store returns the parameter by which the CDN knows the file.
func (b *Bot) store(ctx context.Context, request channel.Request) (string, error) {
	response, err := request.Do(ctx, b.client)
	if err != nil {
		return "", err
	}
	if param := response.Header.Get("X-Encrypted-Param"); response.Status == http.StatusOK && param != "" {
		return param, nil
	}
	kind := channel.Temporary
	if response.Status >= http.StatusBadRequest && response.Kind() == channel.Unexplained {
		kind = channel.Refused
	}
	return "", channel.Failf(kind, "WeChat's CDN did not take the file (HTTP %d %s)", response.Status, channel.Excerpt(response.Header.Get("X-Error-Message")))
}
