package corral

import (
	"strings"

	"corral/internal/abi"
)

// Completer suggests values, the best first, for one that the user has begun to type. filled has
// the other arguments so far. The host sends the first 100.
type Completer func(call *Call, typed string, filled map[string]string) ([]string, error)

type completionEntry struct {
	subject  abi.Subject
	argument string
	complete Completer
}

// CompletePrompt suggests values for an argument of the named prompt.
func CompletePrompt(prompt, argument string, complete Completer) {
	subject := abi.Subject{Tag: abi.SubjectPrompt, Prompt: prompt}
	registered.completions = append(registered.completions, completionEntry{subject, argument, complete})
}

// CompleteTemplate suggests values for a variable of the template with this URI.
func CompleteTemplate(uri, variable string, complete Completer) {
	subject := abi.Subject{Tag: abi.SubjectTemplate, Template: uri}
	registered.completions = append(registered.completions, completionEntry{subject, variable, complete})
}

// Among suggests those of values that start with what was typed.
func Among(values ...string) Completer {
	return func(_ *Call, typed string, _ map[string]string) (matches []string, _ error) {
		for _, value := range values {
			if strings.HasPrefix(value, typed) {
				matches = append(matches, value)
			}
		}
		return matches, nil
	}
}

func (r *registry) Complete(ctx abi.Context, request abi.CompletionRequest) abi.Result[abi.Suggestions, abi.Failure] {
	return serve(ctx, nil, func(call *Call) (abi.Suggestions, error) {
		r, err := r.withDynamic(call)
		if err != nil {
			return abi.Suggestions{}, err
		}
		for _, entry := range r.completions {
			if entry.subject == request.Subject && entry.argument == request.Argument {
				values, err := entry.complete(call, request.Value, byName(request.Filled))
				return abi.Suggestions{Values: values, Total: new(uint32(len(values)))}, err
			}
		}
		return abi.Suggestions{}, nil
	})
}
