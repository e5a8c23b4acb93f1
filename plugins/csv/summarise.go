package main

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"corral"
)

type summariseInput struct {
	selection
	Column  string `json:"column,omitempty" description:"A column of numbers to total. Without it, rows are only counted."`
	GroupBy string `json:"group_by,omitempty" description:"A column whose values make the groups. Without it, there is one group."`
}

type groupPage struct {
	Groups     []*group `json:"groups" description:"Those with the most rows first."`
	Total      int      `json:"total_groups"`
	NextOffset int      `json:"next_offset,omitempty"`
}

type group struct {
	Value   string  `json:"value,omitempty"`
	Rows    int     `json:"rows"`
	Numbers *totals `json:"numbers,omitempty" description:"Of the cells that hold a number."`
}

type totals struct {
	Count int     `json:"count"`
	Sum   float64 `json:"sum"`
	Mean  float64 `json:"mean"`
	Min   float64 `json:"min"`
	Max   float64 `json:"max"`
}

func (g *group) add(number float64) {
	if g.Numbers == nil {
		g.Numbers = &totals{Min: number, Max: number}
	}
	it := g.Numbers
	it.Count, it.Sum, it.Min, it.Max = it.Count+1, it.Sum+number, min(it.Min, number), max(it.Max, number)
}

// tidy drops the noise of binary fractions, so that 0.1 and 0.2 make 0.3.
func tidy(number float64) float64 {
	if rounded, err := strconv.ParseFloat(strconv.FormatFloat(number, 'g', 15, 64), 64); err == nil {
		return rounded
	}
	return number
}

// cellOf reads the named column, or nothing if there is no name.
func cellOf(t *table, name string) (func(row []string) string, error) {
	if name == "" {
		return func([]string) string { return "" }, nil
	}
	index, err := t.column(name)
	return func(row []string) string { return row[index] }, err
}

func summarise(_ *corral.Call, in summariseInput) (groupPage, error) {
	page := groupPage{Groups: []*group{}}
	t, err := in.open()
	if err != nil {
		return page, err
	}
	keyOf, err := cellOf(t, in.GroupBy)
	if err != nil {
		return page, err
	}
	amountOf, err := cellOf(t, in.Column)
	if err != nil {
		return page, err
	}
	groups := map[string]*group{}
	err = in.eachMatch(t, func(row []string) {
		key := keyOf(row)
		if groups[key] == nil {
			groups[key] = &group{Value: key}
		}
		groups[key].Rows++
		if number, ok := t.number(amountOf(row)); ok {
			groups[key].add(number)
		}
	})
	largestFirst := func(a, b *group) int { return cmp.Or(b.Rows-a.Rows, cmp.Compare(a.Value, b.Value)) }
	for index, found := range slices.SortedFunc(maps.Values(groups), largestFirst) {
		if !in.isOnPage(index) {
			continue
		}
		if it := found.Numbers; it != nil {
			it.Sum, it.Mean = tidy(it.Sum), tidy(it.Sum/float64(it.Count))
		}
		page.Groups = append(page.Groups, found)
	}
	page.Total, page.NextOffset = len(groups), in.nextOffset(len(groups))
	return page, err
}
