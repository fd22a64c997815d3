package locator

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// zipMark starts an .xlsx file.
const zipMark = "PK\x03\x04"

// readWorkbook reads the one visible sheet that has targets, as if it had been saved as CSV.
func readWorkbook(r io.Reader, name string, o Options) (List, error) {
	limits := excelize.Options{UnzipSizeLimit: maxListBytes, UnzipXMLSizeLimit: maxListBytes}
	book, err := excelize.OpenReader(io.LimitReader(r, maxListBytes), limits)
	if err != nil {
		return List{}, fmt.Errorf("%s is not an .xlsx workbook that can be read (%w): save the list as CSV UTF-8", name, err)
	}
	defer book.Close()
	var chosen *builder
	var withTargets []string
	for _, sheet := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(sheet); !visible {
			continue
		}
		text, err := sheetAsCSV(book, sheet)
		if err != nil {
			return List{}, fmt.Errorf("%s: read the sheet %q: %w", name, sheet, err)
		}
		b := parse(text, fmt.Sprintf("%s sheet %q row", name, sheet), o)
		if len(b.list.Targets) > 0 || b.hasHeader {
			withTargets = append(withTargets, sheet)
			chosen = b
		} else if chosen == nil && text != "" {
			chosen = b // its errors are shown if no sheet is better
		}
	}
	switch {
	case len(withTargets) > 1:
		return List{}, fmt.Errorf("%s has targets on the sheets %q: hide all but one, or save that one as CSV UTF-8",
			name, withTargets)
	case chosen == nil:
		return List{}, errors.New(name + " is not an .xlsx workbook, or is empty: save the list as CSV UTF-8")
	}
	return chosen.finishFile(name)
}

// sheetAsCSV has a line for each row, with the cells as they are shown, and no empty columns on the left.
func sheetAsCSV(book *excelize.File, sheet string) (string, error) {
	rows, err := book.GetRows(sheet)
	if err != nil {
		return "", fmt.Errorf("read its rows: %w", err)
	}
	margin := excelize.MaxColumns
	for _, row := range rows {
		if first := slices.IndexFunc(row, func(cell string) bool { return cell != "" }); first >= 0 {
			margin = min(margin, first)
		}
	}
	var text strings.Builder
	out := csv.NewWriter(&text)
	for _, row := range rows {
		_ = out.Write(row[min(margin, len(row)):]) // a strings.Builder takes everything
		if text.Len() > maxListBytes {
			return "", errTooLarge
		}
	}
	out.Flush()
	return text.String(), nil
}
