package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"corral"
)

// A file is held twice while it is decoded, and must fit in the default memory limit.
const largestFile = 32 << 20

type source struct {
	Path      string `json:"path" description:"The file's absolute path."`
	Delimiter string `json:"delimiter,omitempty" description:"The character between cells, if the guess is wrong." maxLength:"1"`
	Header    bool   `json:"header" description:"Whether the first row names the columns." default:"true"`
}

type table struct {
	encoding  string
	delimiter rune
	columns   []string
	reader    *csv.Reader
}

func (s source) open() (*table, error) {
	if info, err := os.Stat(s.Path); err == nil && info.Size() > largestFile {
		return nil, corral.InvalidArgument("%s is larger than %d MiB; split it first", s.Path, largestFile>>20)
	}
	data, err := os.ReadFile(s.Path)
	if err != nil {
		return nil, err
	}
	text, encoding := decode(data)
	if strings.Contains(text, "\x00") {
		return nil, corral.InvalidArgument("%s is not text; save it as CSV first", s.Path)
	}
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	// Excel may name the delimiter on a line of its own.
	line, rest, _ := strings.Cut(text, "\n")
	if named, ok := strings.CutPrefix(strings.TrimSuffix(line, "\r"), "sep="); ok && len(named) == 1 {
		text, s.Delimiter = rest, cmp.Or(s.Delimiter, named)
	}
	delimiter, _ := utf8.DecodeRuneInString(s.Delimiter)
	if s.Delimiter == "" {
		delimiter = guessDelimiter(text)
	}
	t := &table{encoding: encoding, delimiter: delimiter, reader: newReader(text, delimiter)}
	first, err := t.reader.Read()
	if errors.Is(err, io.EOF) {
		return nil, corral.InvalidArgument("%s is empty", s.Path)
	} else if err != nil {
		return nil, err
	}
	if !s.Header {
		clear(first)
		t.reader = newReader(text, delimiter)
	}
	for i, cell := range first {
		name := cmp.Or(strings.TrimSpace(cell), fmt.Sprintf("column_%d", i+1))
		for slices.Contains(t.columns, name) {
			name = fmt.Sprintf("%s_%d", name, i+1)
		}
		t.columns = append(t.columns, name)
	}
	return t, nil
}

// eachRow gives each row that is not blank, trimmed, and with at least a cell for each column.
func (t *table) eachRow(visit func(row []string)) error {
	for {
		row, err := t.reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
		if cmp.Or(row...) != "" {
			visit(append(row, make([]string, max(len(t.columns)-len(row), 0))...))
		}
	}
}

func (t *table) column(name string) (int, error) {
	index := slices.Index(t.columns, name)
	if index < 0 {
		index = slices.IndexFunc(t.columns, func(it string) bool { return strings.EqualFold(it, name) })
	}
	if index < 0 {
		return 0, corral.InvalidArgument("there is no column %q; use one of %q", name, t.columns)
	}
	return index, nil
}

// number reads a cell. Spreadsheets write semicolons where the comma is the decimal mark.
func (t *table) number(cell string) (float64, bool) { return parseNumber(cell, t.delimiter == ';') }
