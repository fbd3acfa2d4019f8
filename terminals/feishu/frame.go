package feishu

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"time"

	"mcp-agent/runtime/events"
)

// The numbers of a frame's protobuf fields.
const (
	fieldSeq     = 1
	fieldLog     = 2
	fieldService = 3
	fieldMethod  = 4
	fieldHeader  = 5
	fieldPayload = 8

	headerKey   = 1
	headerValue = 2

	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5

	methodControl = 0
	methodData    = 1
)

var errFrame = errors.New("malformed frame")

// field is one of a protobuf message. A varint has a number, and any other kind has bytes.
type field struct {
	tag, wire, number uint64
	bytes             []byte
}

// frame keeps every field as it came, since an acknowledgement must echo them all.
type frame []field

func decodeFrame(data []byte) (fields frame, err error) {
	for len(data) > 0 {
		key, size := binary.Uvarint(data)
		if size <= 0 {
			return nil, errFrame
		}
		next, length := field{tag: key >> 3, wire: key & 7}, uint64(0)
		switch data, size = data[size:], 0; next.wire {
		case wireVarint:
			next.number, size = binary.Uvarint(data)
		case wireBytes:
			length, size = binary.Uvarint(data)
		case wireFixed64:
			length = 8
		case wireFixed32:
			length = 4
		}
		if size < 0 || size == 0 && (length == 0 || next.wire == wireBytes) || length > uint64(len(data)-size) {
			return nil, errFrame
		}
		next.bytes, data = data[size:size+int(length)], data[size+int(length):]
		fields = append(fields, next)
	}
	return fields, nil
}

func (f frame) encode() (data []byte) {
	for _, one := range f {
		data = binary.AppendUvarint(data, one.tag<<3|one.wire)
		switch one.wire {
		case wireVarint:
			data = binary.AppendUvarint(data, one.number)
		case wireBytes:
			data = binary.AppendUvarint(data, uint64(len(one.bytes)))
		}
		data = append(data, one.bytes...)
	}
	return data
}

func (f frame) get(tag uint64) field {
	for _, one := range slices.Backward(f) {
		if one.tag == tag {
			return one
		}
	}
	return field{}
}

func (f frame) header(key string) string {
	for _, one := range f {
		if one.tag != fieldHeader {
			continue
		}
		if pair, _ := decodeFrame(one.bytes); string(pair.get(headerKey).bytes) == key {
			return string(pair.get(headerValue).bytes)
		}
	}
	return ""
}

func bytesField(tag uint64, data []byte) field { return field{tag: tag, wire: wireBytes, bytes: data} }

func headerField(key, value string) field {
	return bytesField(fieldHeader, frame{bytesField(headerKey, []byte(key)), bytesField(headerValue, []byte(value))}.encode())
}

// ping has the first four fields, which are required even when they are zero.
func ping(service uint64) frame {
	return frame{{tag: fieldSeq}, {tag: fieldLog}, {tag: fieldService, number: service}, {tag: fieldMethod, number: methodControl}, headerField("type", "ping")}
}

// ack is the frame with another payload, and the time that it took.
func (f frame) ack(payload []byte, took time.Duration) frame {
	echo := slices.DeleteFunc(slices.Clone(f), func(one field) bool { return one.tag == fieldPayload })
	return append(echo, headerField("biz_rt", strconv.FormatInt(took.Milliseconds(), 10)), bytesField(fieldPayload, payload))
}

const (
	partLifetime = 5 * time.Second
	mostParts    = 1024
	mostSplit    = 256
)

// assembly joins the events that come in parts, by their message_id.
type assembly map[string]*split

type split struct {
	parts       [][]byte
	count, size int
	began       time.Time
}

// add returns the whole payload once the frame completes it. What it drops is unacknowledged, and comes again.
func (a assembly) add(f frame, now time.Time) (payload []byte, whole bool) {
	payload = f.get(fieldPayload).bytes
	sum, _ := strconv.Atoi(f.header("sum"))
	if sum <= 1 {
		return payload, true
	}
	for id, event := range a {
		if now.Sub(event.began) > partLifetime {
			delete(a, id)
		}
	}
	id := f.header("message_id")
	if a[id] == nil && sum <= mostParts && len(a) < mostSplit {
		a[id] = &split{parts: make([][]byte, sum), began: now}
	}
	event := a[id]
	seq, err := strconv.Atoi(f.header("seq"))
	if event == nil || err != nil || seq < 0 || seq >= len(event.parts) || event.parts[seq] != nil || event.size+len(payload) > events.MaxSize {
		return nil, false
	}
	event.parts[seq], event.size = append([]byte{}, payload...), event.size+len(payload)
	if event.count++; event.count < len(event.parts) {
		return nil, false
	}
	delete(a, id)
	return bytes.Join(event.parts, nil), true
}
