package pdf

import (
	"bytes"
	"fmt"
	"image/jpeg"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/requests"
)

// imageSide is the most pixels on an image's longer side. Providers scale larger ones down.
const imageSide = 1568

// Draw gives a JPEG of each of these pages, which count from 1.
func (e *Engine) Draw(data []byte, pages []int, drawn func(image []byte)) error {
	return e.with(data, func(f file) error {
		for _, number := range pages {
			rendered, err := f.RenderPageInPixels(&requests.RenderPageInPixels{
				Page: f.page(number - 1), Width: imageSide, Height: imageSide, RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT,
			})
			if err != nil {
				return fmt.Errorf("page %d of the PDF cannot be drawn, and may be damaged: %w", number, err)
			}
			var image bytes.Buffer
			err = jpeg.Encode(&image, rendered.Result.RenderedImage, &jpeg.Options{Quality: 80})
			if rendered.Cleanup(); err != nil {
				return err
			}
			drawn(image.Bytes())
		}
		return nil
	})
}
