package pdf

import (
	"fmt"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/requests"

	"mcp-agent/runtime/documents/layout"
)

// stampSize is the most text that a scanned page has: a page number, or the scanner's name.
const stampSize = 100

// Text gives each page's text as soon as it has it.
func (e *Engine) Text(data []byte, out layout.Output) error {
	return e.with(data, func(f file) error {
		count, err := f.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: f.document})
		if err != nil {
			return err
		}
		form, err := f.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: f.document})
		if err != nil {
			return err
		}
		for index := range count.PageCount {
			out.Break()
			if form.FormType != enums.FPDF_FORMTYPE_NONE {
				f.flatten(index)
			}
			lines, err := f.lines(index)
			if err != nil {
				return fmt.Errorf("page %d of the PDF is damaged; get another copy", index+1)
			}
			text := pageText(lines)
			page := layout.Page{Name: fmt.Sprint("page ", index+1), Scanned: len(text) <= stampSize && f.isPicture(index, text != "")}
			heading := fmt.Sprintf("Page %d of %d", index+1, count.PageCount)
			if page.Scanned {
				heading += ": scanned, so reading it takes a model with vision, or OCR"
			}
			out.Begin(page, heading)
			out.Print(text)
		}
		return nil
	})
}

// flatten makes what was typed into a form part of its page. A page on which that fails still has its own text.
func (f file) flatten(index int) {
	loaded, err := f.FPDF_LoadPage(&requests.FPDF_LoadPage{Document: f.document, Index: index})
	if err != nil {
		return
	}
	_, _ = f.FPDFPage_Flatten(&requests.FPDFPage_Flatten{Page: requests.Page{ByReference: &loaded.Page}})
	_, _ = f.FPDF_ClosePage(&requests.FPDF_ClosePage{Page: loaded.Page})
}

// isPicture reports whether a page without text draws anything, or one with text is mostly covered by an image.
func (f file) isPicture(index int, hasText bool) bool {
	page := f.page(index)
	objects, err := f.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page})
	if err != nil {
		return false
	}
	size, err := f.GetPageSize(&requests.GetPageSize{Page: page})
	if err != nil {
		return false
	}
	const backgroundObjects = 4 // a blank page may have a fill and a frame
	var covered float64
	for i := range objects.Count {
		object, err := f.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: page, Index: i})
		if err != nil {
			continue
		}
		kind, err := f.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object.PageObject})
		if err != nil || kind.Type != enums.FPDF_PAGEOBJ_IMAGE && kind.Type != enums.FPDF_PAGEOBJ_FORM {
			continue
		}
		if box, err := f.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object.PageObject}); err == nil {
			covered += float64((box.Right - box.Left) * (box.Top - box.Bottom))
		}
	}
	if hasText {
		return covered > size.Width*size.Height/2
	}
	return covered > 0 || objects.Count > backgroundObjects
}
