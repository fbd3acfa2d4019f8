package platforms

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const qqBlock = 2 << 20

type qqMedia struct {
	// PartsFromZero numbers an upload's parts from 0, and writes the numbers as strings.
	PartsFromZero bool

	files     map[string]qqFile
	uploads   map[string]*qqUpload
	downloads map[string]string
}

type qqFile struct {
	File
	chat string
	ends time.Time
}

type qqUpload struct {
	Type      int    `json:"file_type"`
	Name      string `json:"file_name"`
	Size      int    `json:"file_size"`
	MD5, SHA1 string
	Head      string `json:"md5_10m"`

	chat          string
	put, finished [][]byte
}

func md5Of(data []byte) string { return fmt.Sprintf("%x", md5.Sum(data)) }

func (q *QQ) download(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		q.refuse(w, "a download carries the token")
	}
	_, _ = io.WriteString(w, q.downloads[r.PathValue("id")])
}

func (q *QQ) upload(w http.ResponseWriter, r *http.Request) {
	var given struct {
		Type   int    `json:"file_type"`
		Name   string `json:"file_name"`
		Data   []byte `json:"file_data"`
		Send   bool   `json:"srv_send_msg"`
		Upload string `json:"upload_id"`
	}
	if !q.read(w, r, &given) {
		return
	}
	if plan := q.uploads[given.Upload]; plan != nil {
		given.Type, given.Name, given.Data = plan.Type, plan.Name, bytes.Join(plan.finished, nil)
		if data := given.Data; plan.chat != qqChat(r) || len(data) != plan.Size || md5Of(data) != plan.MD5 ||
			fmt.Sprintf("%x", sha1.Sum(data)) != plan.SHA1 || md5Of(data[:min(len(data), 10002432)]) != plan.Head {
			q.refuse(w, "the parts of %s do not match its size and hashes", plan.Name)
			return
		}
	} else if r.ContentLength > 5_000_000 {
		q.refuse(w, "%s is too large for file_data", given.Name)
		return
	}
	kind := map[int]string{1: "image", 2: "video", 4: "file"}[given.Type]
	if kind == "" || given.Send || len(given.Data) == 0 {
		q.refuse(w, "the upload of %s, of type %d", given.Name, given.Type)
		return
	}
	info := q.newID("info-")
	q.files[info] = qqFile{File{kind, given.Name, string(given.Data)}, qqChat(r), q.now().Add(time.Minute)}
	answer(w, http.StatusOK, object{"file_uuid": "u", "file_info": info, "ttl": 60})
}

func (q *QQ) firstPart() int {
	if q.PartsFromZero {
		return 0
	}
	return 1
}

func (q *QQ) prepare(w http.ResponseWriter, r *http.Request) {
	plan, id := &qqUpload{chat: qqChat(r)}, q.newID("upload-")
	if !q.read(w, r, plan) {
		return
	}
	number := func(n int) any {
		if q.PartsFromZero {
			return strconv.Itoa(n)
		}
		return n
	}
	var parts []object
	for i := 0; i*qqBlock < plan.Size; i++ {
		parts = append(parts, object{"index": number(i + q.firstPart()), "presigned_url": fmt.Sprint(q.URL, "/storage/", id, "/", i, "?sign=", q.newSecret("sign"))})
	}
	slices.Reverse(parts)
	plan.put, plan.finished, q.uploads[id] = make([][]byte, len(parts)), make([][]byte, len(parts)), plan
	answer(w, http.StatusOK, object{"upload_id": id, "block_size": number(qqBlock), "parts": parts})
}

func (q *QQ) putPart(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		q.refuse(w, "a part carries the token")
	}
	index, _ := strconv.Atoi(r.PathValue("part"))
	q.uploads[r.PathValue("upload")].put[index], _ = io.ReadAll(r.Body)
}

func (q *QQ) finishPart(w http.ResponseWriter, r *http.Request) {
	var given struct {
		Upload string `json:"upload_id"`
		Index  int    `json:"part_index"`
		Size   int    `json:"block_size"`
		MD5    string
	}
	if !q.read(w, r, &given) {
		return
	}
	plan, index := q.uploads[given.Upload], given.Index-q.firstPart()
	if plan == nil || index < 0 || index >= len(plan.put) || len(plan.put[index]) != given.Size || md5Of(plan.put[index]) != given.MD5 {
		q.refuse(w, "the end of the part %+v", given)
		return
	}
	plan.finished[index] = plan.put[index]
	answer(w, http.StatusOK, object{})
}
