package main

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// windows1252 has the characters for 0x80 to 0x9F. The other bytes are their own code points.
var windows1252 = []rune("€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ")

func decode(data []byte) (text, encoding string) {
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		return decodeUTF16(data[2:], binary.LittleEndian), "utf-16"
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		return decodeUTF16(data[2:], binary.BigEndian), "utf-16"
	case utf8.Valid(data):
		return strings.TrimPrefix(string(data), "\uFEFF"), "utf-8"
	}
	var decoded strings.Builder
	for _, b := range data {
		if b >= 0x80 && b <= 0x9F {
			decoded.WriteRune(windows1252[b-0x80])
		} else {
			decoded.WriteRune(rune(b))
		}
	}
	return decoded.String(), "windows-1252"
}

func decodeUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

func newReader(text string, delimiter rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.LazyQuotes, reader.FieldsPerRecord = delimiter, true, -1
	return reader
}

// guessDelimiter picks the one that splits most of the first rows as it splits the header.
// Commas come last, so that they lose a tie: they are also decimal marks.
func guessDelimiter(text string) rune {
	const sample = 20
	best, bestRows, bestWidth := ',', 0, 1
	for _, delimiter := range "\t;|," {
		reader := newReader(text[:min(len(text), 64<<10)], delimiter)
		header, _ := reader.Read()
		rows := 0
		for range sample {
			if record, _ := reader.Read(); len(record) == len(header) {
				rows++
			}
		}
		if len(header) > 1 && (rows > bestRows || rows == bestRows && len(header) > bestWidth) {
			best, bestRows, bestWidth = delimiter, rows, len(header)
		}
	}
	return best
}

// parseNumber reads 1234.5, 1,234.5, 1.234,5 and 1 234,5. Only a lone comma before three digits
// is in doubt, and decimalComma settles that.
func parseNumber(cell string, decimalComma bool) (float64, bool) {
	if strings.Trim(cell, "0123456789+-.,eE \u00a0\u202f") != "" {
		return 0, false
	}
	for _, space := range []string{" ", "\u00a0", "\u202f"} {
		cell = strings.ReplaceAll(cell, space, "")
	}
	whole, fraction, groupMark := cell, "", "."
	if comma, point := strings.LastIndex(cell, ","), strings.LastIndex(cell, "."); comma >= 0 {
		couldGroup := len(cell)-comma == 4 && !strings.HasPrefix(cell, "0") && !strings.HasPrefix(cell, "-0")
		switch {
		case point > comma:
			whole, fraction, groupMark = cell[:point], cell[point+1:], ","
		case point < 0 && couldGroup && (!decimalComma || strings.Count(cell, ",") > 1):
			groupMark = ","
		default:
			whole, fraction = cell[:comma], cell[comma+1:]
		}
		groups := strings.Split(whole, groupMark)
		for _, group := range groups[1:] {
			if len(group) != 3 {
				return 0, false
			}
		}
		cell = strings.Join(groups, "") + "." + fraction
	}
	number, err := strconv.ParseFloat(cell, 64)
	return number, err == nil && !math.IsInf(number, 0)
}
