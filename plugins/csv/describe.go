package main

import (
	"slices"

	"corral"
)

const mostExamples = 3

type description struct {
	Encoding  string   `json:"encoding"`
	Delimiter string   `json:"delimiter"`
	Rows      int      `json:"rows"`
	LongRows  int      `json:"long_rows" description:"Rows with more cells than there are columns. Those cells are left out."`
	Columns   []column `json:"columns"`
}

type column struct {
	Name     string   `json:"name"`
	Type     string   `json:"type" enum:"number,text,empty"`
	Blank    int      `json:"blank"`
	Examples []string `json:"examples,omitempty"`
}

func describe(_ *corral.Call, in source) (description, error) {
	t, err := in.open()
	if err != nil {
		return description{}, err
	}
	found := description{Encoding: t.encoding, Delimiter: string(t.delimiter)}
	for _, name := range t.columns {
		found.Columns = append(found.Columns, column{Name: name, Type: "empty"})
	}
	err = t.eachRow(func(row []string) {
		found.Rows++
		if slices.ContainsFunc(row[len(t.columns):], func(cell string) bool { return cell != "" }) {
			found.LongRows++
		}
		for i := range found.Columns {
			found.Columns[i].add(t, row[i])
		}
	})
	return found, err
}

func (c *column) add(t *table, cell string) {
	if cell == "" {
		c.Blank++
		return
	}
	if c.Type != "text" {
		c.Type = "text"
		if _, ok := t.number(cell); ok {
			c.Type = "number"
		}
	}
	if len(c.Examples) < mostExamples && !slices.Contains(c.Examples, cell) {
		c.Examples = append(c.Examples, cell)
	}
}
