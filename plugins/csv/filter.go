package main

import (
	"cmp"
	"strings"

	"corral"
)

type condition struct {
	Column string `json:"column" description:"A column's name."`
	Is     string `json:"is" enum:"=,!=,<,<=,>,>=,contains" description:"Numbers compare by value, and text without regard to case."`
	Value  string `json:"value" description:"Write numbers like 1234.5. An empty text matches blank cells."`
}

// selection is the arguments that choose rows and a page of results.
type selection struct {
	source
	Where  []condition `json:"where,omitempty" description:"Conditions that a row must all meet."`
	Offset int         `json:"offset" description:"How many results to skip: the last page's next_offset." default:"0" minimum:"0"`
	Limit  int         `json:"limit" description:"The most results to give." default:"50" minimum:"1" maximum:"1000"`
}

func (s selection) isOnPage(index int) bool { return index >= s.Offset && index-s.Offset < s.Limit }

func (s selection) nextOffset(total int) int {
	if total-s.Offset > s.Limit {
		return s.Offset + s.Limit
	}
	return 0
}

func (s selection) eachMatch(t *table, visit func(row []string)) error {
	var tests []func(row []string) bool
	for _, it := range s.Where {
		index, err := t.column(it.Column)
		if err != nil {
			return err
		}
		holds := it.test(t)
		tests = append(tests, func(row []string) bool { return holds(row[index]) })
	}
	return t.eachRow(func(row []string) {
		for _, holds := range tests {
			if !holds(row) {
				return
			}
		}
		visit(row)
	})
}

func (c condition) test(t *table) func(cell string) bool {
	text := strings.ToLower(strings.TrimSpace(c.Value))
	if c.Is == "contains" {
		return func(cell string) bool { return strings.Contains(strings.ToLower(cell), text) }
	}
	wanted, wantsNumber := t.number(text)
	accepts := map[string][3]bool{ // less, equal, greater
		"=": {1: true}, "!=": {0: true, 2: true},
		"<": {0: true}, "<=": {0: true, 1: true},
		">": {2: true}, ">=": {1: true, 2: true},
	}[c.Is]
	return func(cell string) bool {
		if wantsNumber {
			number, ok := t.number(cell)
			if !ok {
				return c.Is == "!="
			}
			// Long ids differ in digits that a float64 does not hold.
			if number != wanted || max(number, -number) < 1<<53 {
				return accepts[cmp.Compare(number, wanted)+1]
			}
		} else if cell == "" && text != "" {
			return c.Is == "!="
		}
		return accepts[cmp.Compare(strings.ToLower(cell), text)+1]
	}
}

type filterInput struct {
	selection
	Columns []string `json:"columns,omitempty" description:"The columns to give. The default is all."`
}

type rowPage struct {
	Columns    []string   `json:"columns"`
	Rows       [][]string `json:"rows"`
	Matches    int        `json:"matches" description:"On all pages."`
	NextOffset int        `json:"next_offset,omitempty"`
}

func filter(_ *corral.Call, in filterInput) (rowPage, error) {
	page := rowPage{Rows: [][]string{}}
	t, err := in.open()
	if err != nil {
		return page, err
	}
	if len(in.Columns) == 0 {
		in.Columns = t.columns
	}
	var shown []int
	for _, name := range in.Columns {
		index, err := t.column(name)
		if err != nil {
			return page, err
		}
		shown, page.Columns = append(shown, index), append(page.Columns, t.columns[index])
	}
	err = in.eachMatch(t, func(row []string) {
		if in.isOnPage(page.Matches) {
			cells := make([]string, len(shown))
			for i, index := range shown {
				cells[i] = row[index]
			}
			page.Rows = append(page.Rows, cells)
		}
		page.Matches++
	})
	page.NextOffset = in.nextOffset(page.Matches)
	return page, err
}
