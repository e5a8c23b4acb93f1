package schema

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

type paging struct {
	Limit int  `json:"limit" default:"10" minimum:"0"`
	Exact bool `json:"exact" default:"true"`
}

type search struct {
	Query string `json:"query" description:"What."`
	paging
	Order  string     `json:"order" default:"new" enum:"new,old"`
	Since  *time.Time `json:"since"`
	Hidden int        `json:"-"`
}

type tree struct {
	Children []tree `json:"children"`
	Note     string `json:"note,omitempty"`
}

func expectJSON(t *testing.T, schema Schema, want string) {
	t.Helper()
	if got, err := json.Marshal(schema); string(got) != want {
		t.Errorf("got %s (%v)\nwant %s", got, err, want)
	}
}

func TestInputFollowsTagsInOrder(t *testing.T) {
	expectJSON(t, Input(reflect.TypeFor[search]()), `{"additionalProperties":false,"properties":{`+
		`"query":{"description":"What.","type":"string"},"limit":{"default":10,"minimum":0,"type":"integer"},`+
		`"exact":{"default":true,"type":"boolean"},"order":{"default":"new","enum":["new","old"],"type":"string"},`+
		`"since":{"format":"date-time","type":"string"}},"required":["query"],"type":"object"}`)
}

func TestOutputAllowsNilAndEndsRecursion(t *testing.T) {
	expectJSON(t, Output(reflect.TypeFor[*tree]()), `{"properties":{"children":{"items":{},"type":["array","null"]},`+
		`"note":{"type":"string"}},"required":["children"],"type":"object"}`)
}

func TestMistakesAreNamed(t *testing.T) {
	mistakes := map[string]any{
		"chan int":  struct{ C chan int }{},
		"outermost": struct{ Inner paging }{},
		`"many"`: struct {
			N int `default:"many"`
		}{},
		`"few"`: struct {
			N int `minimum:"few"`
		}{},
	}
	for want, value := range mistakes {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the panic was %s", got)
				}
			}()
			Input(reflect.TypeOf(value))
		})
	}
}

func TestDefaultsFillExactlyWhatWasNotSent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		want := search{Query: string(rune(random.IntN(0xD000))), paging: paging{10, true}, Order: "new"}
		sent := map[string]any{"query": want.Query}
		if random.IntN(2) == 0 {
			want.Limit = random.IntN(3)
			sent["limit"] = want.Limit
		}
		if random.IntN(2) == 0 {
			want.Exact = random.IntN(2) == 0
			sent["exact"] = want.Exact
		}
		data, _ := json.Marshal(sent)
		var fromJSON, fromTexts search
		if err := Decode(data, &fromJSON); err != nil || fromJSON != want {
			t.Fatalf("%s gave %+v, %v", data, fromJSON, err)
		}
		texts := map[string]string{"order": ""}
		for name, value := range sent {
			texts[name] = fmt.Sprint(value)
		}
		if err := DecodeTexts(texts, &fromTexts); err != nil || fromTexts != want {
			t.Fatalf("%q gave %+v, %v", texts, fromTexts, err)
		}
	}
}

func TestAFormWithoutARequiredFieldIsRefused(t *testing.T) {
	if err := DecodeForm(nil, &search{}); err == nil || !strings.Contains(err.Error(), "query") {
		t.Errorf("got %v", err)
	}
}
