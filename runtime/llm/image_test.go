package llm_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	imagepng "image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mcp-agent/runtime/llm"
	"mcp-agent/testdata/harness"
)

func pngOf(width, height int) []byte {
	var out bytes.Buffer
	_ = imagepng.Encode(&out, image.NewGray(image.Rect(0, 0, width, height)))
	return out.Bytes()
}

// send shows an image to the strictest provider, and returns the message as it got it, and the image if there was one.
func send(t *testing.T, mime string, data []byte) (harness.Message, image.Image) {
	s := imitate(t, harness.Anthropic, seeing)
	s.Script(harness.Say("Seen."))
	mustChat(t, s.client, about(llm.Message{Role: llm.RoleUser, Content: "look", Images: []llm.Image{{MIME: mime, Data: data}}}))
	sent := s.last().Last()
	if len(sent.Images) == 0 {
		return sent, nil
	}
	_, encoded, _ := strings.Cut(sent.Images[0], ",")
	picture, _, err := image.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	harness.Check(t, err)
	return sent, picture
}

func TestImagesAreSentAtASizeAndUnderATypeThatIsRight(t *testing.T) {
	noise := image.NewNRGBA(image.Rect(0, 0, 1200, 1200))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var heavy, animated bytes.Buffer
	harness.Check(t, (&imagepng.Encoder{CompressionLevel: imagepng.NoCompression}).Encode(&heavy, noise))
	frame := image.NewPaletted(image.Rect(0, 0, 8, 6), color.Palette{color.Black})
	harness.Check(t, gif.EncodeAll(&animated, &gif.GIF{Image: []*image.Paletted{frame, frame}, Delay: []int{1, 1}}))
	for name, test := range map[string]struct {
		mime     string
		data     []byte
		wantMIME string
		want     image.Point
	}{
		"mislabelled": {"image/jpeg", pngOf(3, 2), "image/png", image.Pt(3, 2)},
		"unlabelled":  {"application/octet-stream", pngOf(3, 2), "image/png", image.Pt(3, 2)},
		"tall":        {"image/png", pngOf(90, 9000), "image/png", image.Pt(20, 2000)},
		"a hair":      {"image/png", pngOf(9000, 1), "image/png", image.Pt(2000, 1)},
		"heavy":       {"image/png", heavy.Bytes(), "image/jpeg", image.Pt(800, 800)},
		"padded":      {"image/png", append(pngOf(3, 2), make([]byte, 20<<20)...), "image/png", image.Pt(3, 2)},
		"animated":    {"image/gif", animated.Bytes(), "image/png", image.Pt(8, 6)},
	} {
		t.Run(name, func(t *testing.T) {
			sent, picture := send(t, test.mime, test.data)
			mentions(t, sent.Images[0][:30], test.wantMIME)
			equal(t, picture.Bounds().Size(), test.want)
		})
	}
}

func TestAnImageThatCannotBeScaledBecomesANote(t *testing.T) {
	bomb := pngOf(1, 1)
	binary.BigEndian.PutUint32(bomb[16:], 60_000)
	binary.BigEndian.PutUint32(bomb[20:], 60_000)
	binary.BigEndian.PutUint32(bomb[29:], crc32.ChecksumIEEE(bomb[12:29]))
	for _, data := range [][]byte{bomb, pngOf(10, 9000)[:60], make([]byte, 20<<20)} {
		sent, picture := send(t, "image/png", data)
		equal(t, picture, nil)
		mentions(t, sent.Content, "look", "cannot see")
	}
}

func TestAScaledPhotoStaysUpright(t *testing.T) {
	photo := image.NewGray(image.Rect(0, 0, 4000, 200))
	draw.Draw(photo, image.Rect(0, 0, 400, 100), image.White, image.Point{}, draw.Src) // the top left corner, as stored
	var file bytes.Buffer
	harness.Check(t, jpeg.Encode(&file, photo, nil))
	const left, right, top, bottom = 5, 95, 5, 95 // per cent
	for tag, corner := range map[byte]image.Point{
		1: {left, top}, 2: {right, top}, 3: {right, bottom}, 4: {left, bottom}, 5: {left, top}, 6: {right, top}, 7: {right, bottom}, 8: {left, bottom},
	} {
		exif := "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" + string(tag) + "\x00\x00\x00\x00\x00\x00"
		_, picture := send(t, "image/jpeg", slices.Concat(file.Bytes()[:2], []byte(exif), file.Bytes()[2:]))
		size := picture.Bounds().Size()
		brightness, _, _, _ := picture.At(size.X*corner.X/100, size.Y*corner.Y/100).RGBA()
		equal(t, []any{tag, size.Y > size.X, brightness > 0x8000}, []any{tag, tag >= 5, true})
	}
}
