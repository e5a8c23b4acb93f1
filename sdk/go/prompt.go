package corral

import (
	"reflect"

	"corral/internal/abi"
	"corral/internal/schema"
)

// Prompt is a workflow that the user may choose.
type Prompt struct {
	Name, Title, Description string
	Icons                    []Icon
	Meta                     Meta
}

// Message is one turn of a conversation.
type Message struct {
	Role    Role
	Content Content
}

// PromptResult is the long form of a filled-in prompt.
type PromptResult struct {
	Description string
	Messages    []Message
	Meta        Meta
}

// PromptOutput is what a prompt may give. A string or a Content is one message from the user.
type PromptOutput interface {
	string | Content | []Message | PromptResult
}

type promptEntry struct {
	Prompt
	input reflect.Type
	fill  func(call *Call, arguments map[string]string) (any, error)
}

// AddPrompt registers a prompt. The fields of the struct In are its arguments.
func AddPrompt[In any, Out PromptOutput](prompt Prompt, handle func(*Call, In) (Out, error)) {
	fill := func(call *Call, arguments map[string]string) (any, error) {
		var input In
		if err := schema.DecodeTexts(arguments, &input); err != nil {
			return nil, InvalidArgument("%w", err)
		}
		return handle(call, input)
	}
	registered.prompts = append(registered.prompts, promptEntry{prompt, reflect.TypeFor[In](), fill})
}

func (p promptEntry) wire() abi.PromptDefinition {
	arguments := each(schema.TextFields(p.input), func(field schema.Field) abi.PromptArgument {
		return abi.PromptArgument{
			Name: field.Name, Title: optional(field.Tag.Get("title")),
			Description: optional(field.Tag.Get("description")), Required: field.Required(),
		}
	})
	return abi.PromptDefinition{
		Name: p.Name, Title: optional(p.Title), Description: optional(p.Description),
		Arguments: arguments, Icons: each(p.Icons, Icon.wire), Meta: p.Meta.wire(),
	}
}

func toPromptResult(output any) (result PromptResult) {
	switch output := output.(type) {
	case string:
		result.Messages = []Message{{User, Text(output)}}
	case Content:
		result.Messages = []Message{{User, output}}
	case []Message:
		result.Messages = output
	case PromptResult:
		result = output
	}
	return result
}

func (p PromptResult) wire() abi.PromptResult {
	messages := each(p.Messages, func(it Message) abi.Message {
		return abi.Message{Role: abi.Role(it.Role), Content: it.Content.wire()}
	})
	return abi.PromptResult{Description: optional(p.Description), Messages: messages, Meta: p.Meta.wire()}
}

func (r *registry) GetPrompt(ctx abi.Context, name string, arguments []abi.Tuple[string, string]) abi.Result[abi.PromptOutcome, abi.Failure] {
	asked := func(questions abi.InputRequired) abi.PromptOutcome {
		return abi.PromptOutcome{Tag: abi.PromptOutcomeInputRequired, InputRequired: questions}
	}
	return serve(ctx, asked, func(call *Call) (none abi.PromptOutcome, _ error) {
		r, err := r.withDynamic(call)
		if err != nil {
			return none, err
		}
		for _, prompt := range r.prompts {
			if prompt.Name == name {
				output, err := prompt.fill(call, byName(arguments))
				return abi.PromptOutcome{Complete: toPromptResult(output).wire()}, err
			}
		}
		return none, NotFound("there is no prompt %q", name)
	})
}

func (r *registry) ListPrompts(ctx abi.Context) abi.Result[[]abi.PromptDefinition, abi.Failure] {
	return serve(ctx, nil, func(call *Call) ([]abi.PromptDefinition, error) {
		r, err := r.withDynamic(call)
		return each(r.prompts, promptEntry.wire), err
	})
}
