package corral

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"corral/internal/abi"
	"corral/internal/schema"
)

// QuestionKind says who answers a question, and how.
type QuestionKind uint8

// The kinds of question.
const (
	FormKind     QuestionKind = abi.InputKindForm
	URLKind      QuestionKind = abi.InputKindUrl
	SamplingKind QuestionKind = abi.InputKindSampling
	RootsKind    QuestionKind = abi.InputKindRoots
)

// Question is one question to the client. Its key names the answer in the next round.
type Question struct{ wire abi.Question }

func question(key string, kind QuestionKind, params any) Question {
	return Question{abi.Question{Key: key, Kind: abi.InputKind(kind), Params: encode(params)}}
}

// Form asks the user to fill in the fields of the flat struct T. Read the reply with FormAnswer.
func Form[T any](key, message string) Question {
	return question(key, FormKind, map[string]any{"message": message, "requestedSchema": schema.Form(reflect.TypeFor[T]())})
}

// Visit asks the user to open a page. Read the reply with FormAnswer[struct{}].
func Visit(key, message, url string) Question {
	return question(key, URLKind, map[string]any{"message": message, "url": url})
}

// Sample asks the client's model, with the params of MCP's sampling/createMessage.
func Sample(key string, params any) Question { return question(key, SamplingKind, params) }

// ListRoots asks for the client's folders.
func ListRoots(key string) Question { return question(key, RootsKind, struct{}{}) }

type round struct{ abi.InputRequired }

func (*round) Error() string { return "only a tool, a prompt or a read can ask questions" }

// Ask gives the error with which a handler ends a round. The host gets the answers and calls the
// handler again from the top, with state in Call.State. So do nothing before it that must not repeat.
func Ask(state []byte, questions ...Question) error {
	asked := &round{abi.InputRequired{Questions: each(questions, func(q Question) abi.Question { return q.wire })}}
	if state != nil {
		asked.State = &state
	}
	return asked
}

// CanAsk reports whether the client can answer this kind of question, and the operator allows it.
func (c *Call) CanAsk(kind QuestionKind) bool { return slices.Contains(c.canAsk, abi.InputKind(kind)) }

// Answer gives the MCP result that answers the question key, or nil before it has been asked.
func Answer[T any](call *Call, key string) (*T, error) {
	for _, answer := range call.answers {
		if answer.Key == key {
			value := new(T)
			if err := json.Unmarshal([]byte(answer.Value), value); err != nil {
				return nil, InvalidArgument("the answer to %q does not fit its question: %w", key, err)
			}
			return value, nil
		}
	}
	return nil, nil
}

// Reply is what the user did with a form or a page.
type Reply[T any] struct {
	// Action is "accept", "decline" or "cancel".
	Action string
	// Content is zero unless the user accepted.
	Content T
}

// Accepted reports whether the user agreed.
func (r *Reply[T]) Accepted() bool { return r.Action == "accept" }

// FormAnswer gives the reply to the form key, or nil before it has been asked.
func FormAnswer[T any](call *Call, key string) (*Reply[T], error) {
	raw, err := Answer[Reply[json.RawMessage]](call, key)
	if raw == nil {
		return nil, err
	}
	reply := &Reply[T]{Action: raw.Action}
	if reply.Accepted() {
		if err := schema.DecodeForm(raw.Content, &reply.Content); err != nil {
			return nil, fmt.Errorf("the answer to %q does not fit its form: %w", key, err)
		}
	}
	return reply, nil
}
