// Tour uses the parts of the SDK that the behaviour plugin does not.
package main

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"corral"
)

type none = struct{}

var (
	days    = corral.NewSetting("days", "A number.", 7)
	regions = corral.NewSetting[[]string]("regions", "A list, or nothing.", nil)
)

func init() {
	corral.Describe(corral.Plugin{Name: "tour", Icons: []corral.Icon{{Src: "data:image/png;base64,AA==", Theme: corral.Dark}}})
	corral.AddTool(corral.Tool{Name: "contents"}, contents)
	corral.AddTool(corral.Tool{Name: "clock"}, clock)
	corral.AddTool(corral.Tool{Name: "surroundings"}, surroundings)
	corral.AddTool(corral.Tool{Name: "crowd", Needs: []corral.Grant{corral.Store}}, crowd)
	corral.AddTool(corral.Tool{Name: "batch", Needs: []corral.Grant{corral.Store}}, batch)
	corral.AddTool(corral.Tool{Name: "visit"}, func(*corral.Call, none) (string, error) {
		return "", corral.Ask(nil, corral.Visit("page", "Sign in.", "https://example.com/"))
	})
	corral.AddTemplate(corral.Template{URI: "tour://squares/{n}"}, func(_ *corral.Call, in struct{ N int }) ([]int, error) {
		return []int{in.N, in.N * in.N}, nil
	})
	corral.SetResourceList(func(_ *corral.Call, cursor string) (corral.ResourcePage, error) {
		if cursor == "" {
			return corral.ResourcePage{Resources: []corral.Resource{{URI: "tour://squares/1"}}, NextCursor: "2"}, nil
		}
		return corral.ResourcePage{Resources: []corral.Resource{{URI: "tour://squares/" + cursor}}}, nil
	})
	corral.SetDynamic(func(call *corral.Call) error {
		corral.AddTool(corral.Tool{Name: "for_" + call.User}, func(*corral.Call, none) (string, error) { return "added", nil })
		return nil
	})
}

func main() {}

func contents(*corral.Call, none) ([]corral.Content, error) {
	text := corral.Text("not UTF-8: \xff")
	text.Annotations = &corral.Annotations{Audience: []corral.Role{corral.Assistant}, Priority: new(0.5)}
	return []corral.Content{
		text,
		corral.Audio([]byte{1}, "audio/wav"),
		corral.Link(corral.Resource{URI: "tour://squares/2", Name: "two", Size: 1 << 40}),
		corral.Embed(corral.Contents{URI: "tour://squares/3", Text: "[3,9]"}),
	}, nil
}

func clock(*corral.Call, none) (string, error) {
	zone, err := time.LoadLocation("Asia/Kathmandu")
	if err != nil {
		return "", err
	}
	moment := time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC)
	return moment.In(zone).Format("15:04 ") + moment.Local().Format("15:04"), nil
}

type place struct {
	Days    int
	Regions []string
	Folders []corral.Folder
}

func surroundings(*corral.Call, none) (place, error) {
	number, numberErr := days.Get()
	list, listErr := regions.Get()
	return place{number, list, corral.Folders()}, errors.Join(numberErr, listErr)
}

// crowd has the host write large values while goroutines take turns and the collector runs.
func crowd(*corral.Call, none) (string, error) {
	const texts = corral.Bucket[string]("texts")
	var group sync.WaitGroup
	failures := make([]error, 4)
	for i := range failures {
		group.Go(func() {
			key := strconv.Itoa(i)
			want := strings.Repeat(key, (i+1)<<18)
			failures[i] = texts.Set(key, want)
			for range 20 {
				time.Sleep(time.Microsecond)
				if got, _, err := texts.Get(key); got != want {
					failures[i] = fmt.Errorf("value %s changed: %v", key, err)
				}
				runtime.Gosched()
			}
		})
	}
	group.Wait()
	return "intact", errors.Join(failures...)
}

func batch(*corral.Call, none) (string, error) {
	const numbers = corral.Bucket[int]("numbers")
	all := map[string]int{}
	for n := range 1500 {
		all[strconv.Itoa(n)] = n
	}
	if err := errors.Join(numbers.SetMany(all), numbers.Delete("0", "1")); err != nil {
		return "", err
	}
	count := 0
	for _, err := range numbers.Keys("") {
		if err != nil {
			return "", err
		}
		count++
	}
	sum, sumErr := numbers.Increment("2", -5)
	has, hasErr := numbers.Has("1")
	some, someErr := numbers.GetMany("1", "2", "3")
	return fmt.Sprint(count, sum, has, some), errors.Join(sumErr, hasErr, someErr)
}
