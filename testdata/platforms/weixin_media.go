package platforms

import (
	"bytes"
	"crypto/aes"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

type weixinMedia struct {
	// FullURLs gives whole addresses for uploads and downloads, in place of parameters.
	FullURLs bool
	// KeyForm is how an incoming file's key is written: "" (base64 of its hex), "raw" (base64), "hex" (aeskey) or "none".
	KeyForm string

	stored  map[string][]byte
	uploads map[string]*weixinUpload
}

type weixinUpload struct {
	FileKey   string `json:"filekey"`
	MediaType int    `json:"media_type"`
	To        string `json:"to_user_id"`
	RawSize   int    `json:"rawsize"`
	RawMD5    string `json:"rawfilemd5"`
	Size      int    `json:"filesize"`
	NoThumb   bool   `json:"no_need_thumb"`
	HexKey    string `json:"aeskey"`

	plain []byte
}

type weixinItem struct {
	Type  int
	Text  struct{ Text string } `json:"text_item"`
	Image weixinContent         `json:"image_item"`
	File  weixinContent         `json:"file_item"`
	Video weixinContent         `json:"video_item"`
}

type weixinContent struct {
	Media struct {
		Param string `json:"encrypt_query_param"`
		Key   string `json:"aes_key"`
		Type  int    `json:"encrypt_type"`
	}
	Name      string `json:"file_name"`
	Len       string
	ImageSize int `json:"mid_size"`
	VideoSize int `json:"video_size"`
}

func ecb(data []byte, crypt func(to, from []byte)) []byte {
	out := make([]byte, len(data))
	for at := 0; at+aes.BlockSize <= len(data); at += aes.BlockSize {
		crypt(out[at:], data[at:])
	}
	return out
}

func (x *Weixin) mediaItem(file File) object {
	param := x.newSecret("a+b/c=")
	key := md5.Sum([]byte(param))
	cipher, _ := aes.NewCipher(key[:])
	padding := aes.BlockSize - len(file.Data)%aes.BlockSize
	x.stored[param] = ecb(append([]byte(file.Data), bytes.Repeat([]byte{byte(padding)}, padding)...), cipher.Encrypt)
	media := object{"encrypt_query_param": param, "encrypt_type": 1}
	content := object{"media": media}
	if x.FullURLs {
		media["encrypt_query_param"], media["full_url"] = "", x.URL+"/c2c/download?encrypted_query_param="+url.QueryEscape(param)
	}
	switch x.KeyForm {
	case "none":
		x.stored[param] = []byte(file.Data)
	case "raw":
		media["aes_key"] = base64.StdEncoding.EncodeToString(key[:])
	case "hex":
		content["aeskey"], media["aes_key"] = hex.EncodeToString(key[:]), base64.StdEncoding.EncodeToString(make([]byte, aes.BlockSize))
	default:
		media["aes_key"] = base64.StdEncoding.EncodeToString([]byte(hex.EncodeToString(key[:])))
	}
	if file.Kind == "file" {
		content["file_name"], content["len"] = file.Name, strconv.Itoa(len(file.Data))
	}
	return object{"type": map[string]int{"image": 2, "voice": 3, "file": 4, "video": 5}[file.Kind], file.Kind + "_item": content}
}

func (x *Weixin) download(w http.ResponseWriter, r *http.Request) {
	data, found := x.stored[r.FormValue("encrypted_query_param")]
	if !found || r.Header.Get("Authorization") != "" {
		x.refuse(w, "the download %s", r.URL)
		return
	}
	_, _ = w.Write(data)
}

func (x *Weixin) placeUpload(w http.ResponseWriter, _ *http.Request, request weixinRequest) {
	upload := request.weixinUpload
	if len(upload.FileKey) != 32 || len(upload.HexKey) != 32 || upload.To == "" || !upload.NoThumb || upload.Size != (upload.RawSize/16+1)*16 {
		x.refuse(w, "the upload %+v", upload)
		return
	}
	param := x.newSecret("up+load=")
	if x.uploads[param] = &upload; x.FullURLs {
		answer(w, http.StatusOK, object{"upload_full_url": x.URL + "/c2c/upload?filekey=" + upload.FileKey + "&encrypted_query_param=" + url.QueryEscape(param)})
	} else {
		answer(w, http.StatusOK, object{"upload_param": param})
	}
}

func (x *Weixin) store(w http.ResponseWriter, r *http.Request) {
	upload := x.uploads[r.FormValue("encrypted_query_param")]
	data, _ := io.ReadAll(r.Body)
	if upload == nil || upload.FileKey != r.FormValue("filekey") || len(data) != upload.Size ||
		r.Header.Get("Content-Type") != "application/octet-stream" || r.Header.Get("Authorization") != "" {
		x.refuse(w, "the upload %s of %d bytes", r.URL, len(data))
		return
	}
	key, _ := hex.DecodeString(upload.HexKey)
	cipher, _ := aes.NewCipher(key)
	data = ecb(data, cipher.Decrypt)
	padding := upload.Size - upload.RawSize
	if upload.plain = data[:upload.RawSize]; md5Of(upload.plain) != upload.RawMD5 || !bytes.Equal(data[upload.RawSize:], bytes.Repeat([]byte{byte(padding)}, padding)) {
		x.refuse(w, "the upload does not decrypt to its MD5")
		return
	}
	param := x.newID("stored-")
	x.uploads[param] = upload
	w.Header().Set("X-Encrypted-Param", param)
}

// received fails the test on the mistakes that the real service accepts, and then shows as an expired file.
func (x *Weixin) received(item weixinItem) *File {
	content, kind, mediaType := item.File, "file", 3
	size, _ := strconv.Atoi(content.Len)
	switch item.Type {
	case 2:
		content, kind, mediaType, size = item.Image, "image", 1, item.Image.ImageSize
	case 5:
		content, kind, mediaType, size = item.Video, "video", 2, item.Video.VideoSize
	}
	upload := x.uploads[content.Media.Param]
	if upload == nil || upload.MediaType != mediaType || content.Media.Type != 1 || content.Media.Key != base64.StdEncoding.EncodeToString([]byte(upload.HexKey)) ||
		kind == "file" && size != upload.RawSize || kind != "file" && size != upload.Size {
		x.t.Errorf("the item %+v does not match its upload", item)
		return &File{}
	}
	return &File{kind, content.Name, string(upload.plain)}
}
