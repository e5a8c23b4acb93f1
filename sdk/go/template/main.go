package main

import (
	"strings"
	"unicode/utf8"

	"corral"
)

func init() {
	corral.Describe(corral.Plugin{Name: "PLUGIN-NAME", Version: "0.1.0", Summary: "Counts words."})
	corral.AddTool(corral.Tool{Name: "count_words", Description: "Count the words in a text.", ReadOnly: true}, countWords)
}

// Go requires a main, but a plugin's never runs.
func main() {}

type countInput struct {
	Text     string `json:"text" description:"The text."`
	Shortest int    `json:"shortest" description:"Leave out words shorter than this." default:"1" minimum:"1"`
}

type count struct {
	Words int `json:"words"`
}

func countWords(_ *corral.Call, in countInput) (count, error) {
	var total count
	for word := range strings.FieldsSeq(in.Text) {
		if utf8.RuneCountInString(word) >= in.Shortest {
			total.Words++
		}
	}
	return total, nil
}
