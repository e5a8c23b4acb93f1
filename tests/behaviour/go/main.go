// The plugin of tests/behaviour/README.md.
package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"time"

	"corral"
)

var greeting = corral.NewSetting("greeting", "The last word of `surroundings`.", "hi")

const values = corral.Bucket[string]("values")

func init() {
	reads := func(name, description string) corral.Tool {
		return corral.Tool{Name: name, Description: description, ReadOnly: true}
	}
	writes := func(name, description string) corral.Tool {
		return corral.Tool{Name: name, Description: description, Destructive: new(true)}
	}
	corral.Describe(corral.Plugin{Name: "behaviour", Version: "0.1.0"})
	corral.AddTool(reads("echo", "Give a text back."), echo)
	corral.AddTool(reads("repeat", "Repeat a text."), repeat)
	corral.AddTool(reads("picture", "Give every byte as a picture."), picture)
	corral.AddTool(reads("fail", "Panic."), fail)
	corral.AddTool(reads("spin", "Never return."), spin)
	corral.AddTool(reads("surroundings", "Tell the caller, the time, a random number and a setting."), surroundings)
	corral.AddTool(reads("read_file", "Read a text file."), readFile)
	corral.AddTool(writes("write_file", "Write a text file."), writeFile)
	corral.AddTool(writes("http", "Send an HTTP request."), fetch)
	corral.AddTool(reads("count", "Count, with progress."), count)
	corral.AddTool(reads("greet", "Ask for a name, and greet it."), greet)
	corral.AddTool(writes("store_put", "Store a value."), storePut)
	corral.AddTool(reads("store_get", "Give a stored value."), storeGet)
	corral.AddTool(writes("store_append", "Add to the end of a stored value."), storeAppend)

	corral.AddResource(corral.Resource{URI: "behaviour://text", Name: "text", MIMEType: "text/plain"},
		func(*corral.Call) (string, error) { return "héllo ✓", nil })
	corral.AddResource(corral.Resource{URI: "behaviour://bytes", Name: "bytes", MIMEType: "application/octet-stream"},
		func(*corral.Call) ([]byte, error) { return everyByte(), nil })
	corral.AddTemplate(corral.Template{URI: "behaviour://notes/{name}", Name: "note", Description: "One note."}, note)
	corral.CompleteTemplate("behaviour://notes/{name}", "name", corral.Among("a1", "a2", "b1"))
	corral.AddPrompt(corral.Prompt{Name: "review", Description: "Review a topic."}, review)
	corral.CompletePrompt("review", "topic", corral.Among("apples", "apricots", "pears"))
}

func main() {}

type textInput struct {
	Text string `json:"text" description:"Any text."`
}

func echo(_ *corral.Call, in textInput) (string, error) { return in.Text, nil }

type repetition struct {
	textInput
	Times int `json:"times" description:"How often." default:"2" minimum:"0"`
}

func repeat(_ *corral.Call, in repetition) (repetition, error) {
	in.Text = strings.Repeat(in.Text, in.Times)
	return in, nil
}

func everyByte() []byte {
	all := make([]byte, 256)
	for i := range all {
		all[i] = byte(i)
	}
	return all
}

func picture(*corral.Call, struct{}) (corral.Content, error) {
	return corral.Image(everyByte(), "image/png"), nil
}

type failInput struct {
	Message string `json:"message" description:"What to panic with."`
}

func fail(_ *corral.Call, in failInput) (string, error) { panic(in.Message) }

func spin(*corral.Call, struct{}) (string, error) {
	for {
	}
}

func surroundings(call *corral.Call, _ struct{}) (string, error) {
	word, err := greeting.Get()
	return fmt.Sprintf("%s %s %d %d %s", call.User, call.Client, time.Now().Unix(), rand.Uint64(), word), err
}

type pathInput struct {
	Path string `json:"path" description:"The file."`
}

func readFile(_ *corral.Call, in pathInput) (string, error) {
	data, err := os.ReadFile(in.Path)
	return string(data), err
}

type writeInput struct {
	pathInput
	textInput
}

func writeFile(_ *corral.Call, in writeInput) (string, error) {
	return "wrote", os.WriteFile(in.Path, []byte(in.Text), 0o644)
}

type fetchInput struct {
	URL  string  `json:"url" description:"Where to send it."`
	Body *string `json:"body" description:"What to post."`
}

func fetch(_ *corral.Call, in fetchInput) (string, error) {
	method, body := http.MethodGet, io.Reader(nil)
	if in.Body != nil {
		method, body = http.MethodPost, strings.NewReader(*in.Body)
	}
	request, err := http.NewRequest(method, in.URL, body)
	if err != nil {
		return "", err
	}
	request.Header.Set("x-from", "behaviour")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, reply), err
}

type countInput struct {
	Steps int `json:"steps" description:"How far."`
}

func count(_ *corral.Call, in countInput) (string, error) {
	for step := range in.Steps {
		corral.Progress(float64(step+1), float64(in.Steps), "")
	}
	corral.Log(corral.LevelInfo, "counted")
	return "counted", nil
}

type named struct {
	Name string `json:"name"`
}

func greet(call *corral.Call, _ struct{}) (string, error) {
	reply, err := corral.FormAnswer[named](call, "who")
	switch {
	case err != nil:
		return "", err
	case reply == nil:
		return "", corral.Ask([]byte("Hello"), corral.Form[named]("who", "Who is there?"))
	case !reply.Accepted():
		return "Nobody to greet.", nil
	}
	return fmt.Sprintf("%s, %s!", call.State, reply.Content.Name), nil
}

type keyInput struct {
	Key string `json:"key" description:"The value's name."`
}

type entryInput struct {
	keyInput
	Value string `json:"value" description:"Any text."`
}

func storePut(_ *corral.Call, in entryInput) (string, error) {
	return "stored", values.Set(in.Key, in.Value)
}

func storeGet(_ *corral.Call, in keyInput) (string, error) {
	value, found, err := values.Get(in.Key)
	if err == nil && !found {
		err = corral.NotFound("nothing is stored as %q", in.Key)
	}
	return value, err
}

func storeAppend(_ *corral.Call, in entryInput) (string, error) {
	return values.Update(in.Key, func(old string, _ bool) (string, error) { return old + in.Value, nil })
}

func note(_ *corral.Call, in named) (string, error) {
	if in.Name == "missing" {
		return "", corral.NotFound("there is no note %q", in.Name)
	}
	return "note " + in.Name, nil
}

type reviewInput struct {
	Topic string `json:"topic" description:"What to review."`
	Tone  string `json:"tone,omitempty" description:"How to sound."`
}

func review(_ *corral.Call, in reviewInput) (string, error) {
	if in.Tone == "" {
		return "Review " + in.Topic, nil
	}
	return fmt.Sprintf("Review %s (%s)", in.Topic, in.Tone), nil
}
