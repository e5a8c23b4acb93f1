package corral

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"corral/internal/abi"
)

// Call says who is calling, and holds what earlier rounds have gathered.
type Call struct {
	// User is "local" without authentication, else stable and unique for each person.
	User string
	// Client and ClientVersion are the client's own words, and not verified.
	Client, ClientVersion string
	Scopes                []string
	// State is that of the previous round's Ask.
	State []byte
	// Meta is the request's _meta object, or nil.
	Meta json.RawMessage

	canAsk  []abi.InputKind
	answers []abi.Answer
}

// failure is an error of one of the contract's kinds.
type failure struct {
	error
	kind uint8
}

func (f failure) Unwrap() error { return f.error }

// NotFound reports that there is no such thing. It formats like fmt.Errorf.
func NotFound(format string, values ...any) error {
	return failure{fmt.Errorf(format, values...), abi.FailureNotFound}
}

// InvalidArgument reports an argument that fits its schema but cannot be used. It formats like
// fmt.Errorf.
func InvalidArgument(format string, values ...any) error {
	return failure{fmt.Errorf(format, values...), abi.FailureInvalidArgument}
}

// serve runs a handler, and makes a failure of its error or panic. asked makes an outcome of its
// questions, and is nil where the contract has no rounds.
func serve[T any](ctx abi.Context, asked func(abi.InputRequired) T, handle func(*Call) (T, error)) (result abi.Result[T, abi.Failure]) {
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(os.Stderr, "panic: %v\n%s", cause, debug.Stack())
			result = abi.Failed[T](abi.Failure{Tag: abi.FailureFailed, Failed: fmt.Sprint(cause)})
		}
	}()
	call := &Call{
		User: ctx.User, Client: ctx.Client, ClientVersion: ctx.ClientVersion, Scopes: ctx.Scopes,
		State: orZero(ctx.State), canAsk: ctx.CanAsk, answers: ctx.Answers,
	}
	if ctx.Meta != nil {
		call.Meta = json.RawMessage(*ctx.Meta)
	}
	outcome, err := handle(call)
	if err == nil {
		return abi.Result[T, abi.Failure]{Ok: outcome}
	}
	if round, ok := errors.AsType[*round](err); ok && asked != nil {
		for _, question := range round.Questions {
			if !call.CanAsk(QuestionKind(question.Kind)) {
				return abi.Failed[T](abi.Failure{Tag: abi.FailureMissingCapability, MissingCapability: question.Kind})
			}
		}
		return abi.Result[T, abi.Failure]{Ok: asked(round.InputRequired)}
	}
	kind, message := uint8(abi.FailureFailed), err.Error()
	if typed, ok := errors.AsType[failure](err); ok {
		kind = typed.kind
	}
	return abi.Failed[T](abi.Failure{Tag: kind, NotFound: message, InvalidArgument: message, Failed: message})
}
