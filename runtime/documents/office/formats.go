package office

import (
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"
)

const (
	// The prefix names a locale, without which the library looks through all of them for each date.
	isoDate     = "[$-409]yyyy-mm-dd"
	isoDateTime = isoDate + " hh:mm:ss"
	// noFormat is an id that none has, for which the library gives a value as it is.
	noFormat = 1 << 30
)

// useClearFormats changes the formats that mislead. 01/02/24 means different days in different countries, and General
// rounds an order's number to 1.23457E+12.
func useClearFormats(book *excelize.File) error {
	if book.Styles == nil || book.Styles.CellXfs == nil {
		return nil
	}
	codes := map[int]string{}
	if book.Styles.NumFmts != nil {
		for _, format := range book.Styles.NumFmts.NumFmt {
			codes[format.NumFmtID] = format.FormatCode
		}
	}
	ids := map[string]*int{}
	for i, style := range book.Styles.CellXfs.Xf {
		if style.NumFmtID == nil || *style.NumFmtID == 0 || strings.EqualFold(codes[*style.NumFmtID], "General") {
			book.Styles.CellXfs.Xf[i].NumFmtID = new(noFormat)
			continue
		}
		iso := builtinDateFormat(*style.NumFmtID)
		if code, custom := codes[*style.NumFmtID]; custom {
			iso = dateFormat(code)
		}
		if iso == "" {
			continue
		}
		if ids[iso] == nil {
			added, err := book.NewStyle(&excelize.Style{CustomNumFmt: &iso})
			if err != nil {
				return err
			}
			ids[iso] = book.Styles.CellXfs.Xf[added].NumFmtID
		}
		book.Styles.CellXfs.Xf[i].NumFmtID = ids[iso]
	}
	return nil
}

// builtinDateFormat is dateFormat for the formats that a file names by number alone. Those from 27 are East Asian.
func builtinDateFormat(id int) string {
	switch {
	case id == 22:
		return isoDateTime
	case id >= 14 && id <= 17, id >= 27 && id <= 31, id == 36, id >= 50 && id <= 54, id == 57, id == 58:
		return isoDate
	case id >= 32 && id <= 35, id == 55, id == 56:
		return "hh:mm:ss"
	}
	return ""
}

// dateFormat returns the format that takes the place of a date's, or nothing for any other.
func dateFormat(code string) string {
	var found strings.Builder
	parser := nfp.NumberFormatParser()
	for _, section := range parser.Parse(code) {
		for _, token := range section.Items {
			if token.TType == nfp.TokenTypeDateTimes {
				found.WriteString(token.TValue)
			}
		}
	}
	switch letters := strings.ToLower(found.String()); {
	case !strings.ContainsAny(letters, "yd") && !strings.Contains(letters, "mmm"):
		return ""
	case strings.ContainsAny(letters, "hs"):
		return isoDateTime
	}
	return isoDate
}

func dateOf(days float64) string {
	date, _ := excelize.ExcelDateToTime(days, false) // a negative one gives the year 1
	return date.Format(time.DateOnly)
}
