package llm

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
	_ "golang.org/x/image/webp" // for image.Decode

	"mcp-agent/runtime/llm/provider"
)

const (
	// maxImageSide is Anthropic's limit in a request with many images. Providers scale to about this size anyway.
	maxImageSide = 2000
	// maxImageBytes keeps a history full of images within the providers' limits on a request.
	maxImageBytes = 900 << 10
	// maxUnscaledBytes is the most that providers take of one image, before base64.
	maxUnscaledBytes = 5 << 20 * 3 / 4
	// maxDecodedBytes bounds the memory for scaling, since a small file can claim any size.
	maxDecodedBytes = 256 << 20
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// scaling lets one image be decoded at a time.
var scaling sync.Mutex

// withSendableImages returns m with its images as providers take them, and a note in its text for each of the others.
func withSendableImages(m Message, quirks provider.Quirks) Message {
	images := m.Images
	m.Images = nil
	for _, original := range images {
		if !quirks.Has(provider.NoImages) {
			if fitted, ok := fitImage(original); ok {
				m.Images = append(m.Images, fitted)
				continue
			}
		}
		m.Content = addLine(m.Content, fmt.Sprintf("[There was an image here (%s, %d bytes) that this model cannot see.]", original.MIME, len(original.Data)))
	}
	return m
}

// fitImage gives an image the type that its bytes have, and a size within the limits.
func fitImage(original Image) (Image, bool) {
	if sniffed := http.DetectContentType(original.Data); slices.Contains(imageTypes, sniffed) {
		original.MIME = sniffed
	}
	if len(original.Data) == 0 || !slices.Contains(imageTypes, original.MIME) {
		return Image{}, false
	}
	header, _, err := image.DecodeConfig(bytes.NewReader(original.Data))
	if err != nil { // Go does not read every variant, so the provider is the judge.
		return original, len(original.Data) <= maxUnscaledBytes
	}
	// A GIF may be animated, which OpenAI refuses.
	if max(header.Width, header.Height) <= maxImageSide && len(original.Data) <= maxImageBytes && original.MIME != "image/gif" {
		return original, true
	}
	pixelBytes := 4
	if header.ColorModel == color.RGBA64Model || header.ColorModel == color.NRGBA64Model {
		pixelBytes = 8
	}
	if header.Height == 0 || header.Width > maxDecodedBytes/pixelBytes/header.Height {
		return Image{}, false
	}
	scaling.Lock()
	defer scaling.Unlock()
	source, _, err := image.Decode(bytes.NewReader(original.Data))
	if err != nil || source.Bounds().Empty() {
		return Image{}, false
	}
	picture := scaled(source, maxImageSide, exifOrientation(original.Data))
	for {
		if fitted := encodeImage(picture, original.MIME != "image/jpeg"); len(fitted.Data) <= maxImageBytes {
			return fitted, true
		}
		picture = scaled(picture, max(picture.Rect.Dx(), picture.Rect.Dy())*2/3, upright)
	}
}

// encodeImage tries PNG first if asked to, which keeps a screenshot's text sharp.
func encodeImage(picture image.Image, lossless bool) Image {
	var out bytes.Buffer
	if lossless && png.Encode(&out, picture) == nil && out.Len() <= maxImageBytes {
		return Image{MIME: "image/png", Data: out.Bytes()}
	}
	out.Reset()
	_ = jpeg.Encode(&out, picture, &jpeg.Options{Quality: 85}) // It fails only on a side over 65,535 pixels.
	return Image{MIME: "image/jpeg", Data: out.Bytes()}
}

// orientation maps the unit square of a stored image to that of the image as it is to be seen.
type orientation f64.Aff3

var upright = orientation{1, 0, 0, 0, 1, 0}

// scaled draws source on white, turned upright, with no side longer than side.
func scaled(source image.Image, side int, turn orientation) *image.RGBA {
	bounds := source.Bounds()
	width, height := float64(bounds.Dx()), float64(bounds.Dy())
	factor := min(1, float64(side)/max(width, height))
	w, h := max(1, int(width*factor+0.5)), max(1, int(height*factor+0.5))
	if turn[0] == 0 {
		w, h = h, w
	}
	picture := image.NewRGBA(image.Rect(0, 0, w, h))
	draw.Draw(picture, picture.Rect, image.White, image.Point{}, draw.Src)
	var matrix f64.Aff3
	for row, size := range []float64{float64(w), float64(h)} {
		x, y := turn[3*row]*size/width, turn[3*row+1]*size/height
		matrix[3*row], matrix[3*row+1] = x, y
		matrix[3*row+2] = turn[3*row+2]*size - x*float64(bounds.Min.X) - y*float64(bounds.Min.Y)
	}
	draw.BiLinear.Transform(picture, matrix, source, bounds, draw.Over, nil)
	return picture
}

// exifOrientation reads how a camera was held. Encoding drops that tag, so the pixels must be turned instead.
func exifOrientation(file []byte) orientation {
	const headerRoom, entrySize, orientationTag = 128 << 10, 12, 0x0112
	_, tiff, _ := bytes.Cut(file[:min(len(file), headerRoom)], []byte("Exif\x00\x00"))
	if len(tiff) < 8 {
		return upright
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := tiff[min(uint32(len(tiff)-2), order.Uint32(tiff[4:])):]
	entries := directory[2:min(len(directory), 2+entrySize*int(order.Uint16(directory)))]
	turns := map[uint16]orientation{
		2: {-1, 0, 1, 0, 1, 0}, 3: {-1, 0, 1, 0, -1, 1}, 4: {1, 0, 0, 0, -1, 1},
		5: {0, 1, 0, 1, 0, 0}, 6: {0, -1, 1, 1, 0, 0}, 7: {0, -1, 1, -1, 0, 1}, 8: {0, 1, 0, -1, 0, 1},
	}
	for entry := range slices.Chunk(entries, entrySize) {
		if len(entry) == entrySize && order.Uint16(entry) == orientationTag {
			if turn, ok := turns[order.Uint16(entry[8:])]; ok {
				return turn
			}
		}
	}
	return upright
}
