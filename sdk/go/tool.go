package corral

import (
	"cmp"
	"encoding/json"
	"reflect"

	"corral/internal/abi"
	"corral/internal/schema"
)

// Tool is an action that the model may choose.
type Tool struct {
	Name, Title, Description string
	// ReadOnly is enforced: folders and the store cannot be changed, and HTTP is GET and HEAD.
	ReadOnly bool
	// Destructive, Idempotent and OpenWorld are claims, written as new(true) or new(false).
	// With OpenWorld false, the call has no network.
	Destructive, Idempotent, OpenWorld *bool
	// Needs hides the tool while the plugin has none of these grants.
	Needs []Grant
	// InputSchema and OutputSchema are JSON Schemas that replace those of the handler's types.
	InputSchema, OutputSchema string
	Icons                     []Icon
	Meta                      Meta
}

// Result is any mix of content and data.
type Result struct {
	Content    []Content
	Structured any
	// IsError says that Content explains a failure. Returning an error is the short way.
	IsError bool
	Meta    Meta
}

type toolEntry struct {
	Tool
	input, output reflect.Type
	run           func(call *Call, arguments string) (any, error)
}

// AddTool registers a tool. The fields of the struct In are its arguments.
//
// Out is string, Content, []Content or Result. Any other type is a structured result, with an
// output schema.
func AddTool[In, Out any](tool Tool, handle func(*Call, In) (Out, error)) {
	run := func(call *Call, arguments string) (any, error) {
		var input In
		if err := schema.Decode([]byte(arguments), &input); err != nil {
			return nil, InvalidArgument("%w", err)
		}
		return handle(call, input)
	}
	registered.tools = append(registered.tools, toolEntry{tool, reflect.TypeFor[In](), reflect.TypeFor[Out](), run})
}

func (t toolEntry) wire() abi.ToolDefinition {
	if t.InputSchema == "" {
		t.InputSchema = encode(schema.Input(t.input))
	}
	switch t.output {
	case reflect.TypeFor[string](), reflect.TypeFor[Content](), reflect.TypeFor[[]Content](),
		reflect.TypeFor[Result](), reflect.TypeFor[*Result](), reflect.TypeFor[any](), reflect.TypeFor[json.RawMessage]():
	default:
		if t.OutputSchema == "" {
			t.OutputSchema = encode(schema.Output(t.output))
		}
	}
	hints := abi.ToolHints{ReadOnly: optional(t.ReadOnly), Destructive: t.Destructive, Idempotent: t.Idempotent, OpenWorld: t.OpenWorld}
	return abi.ToolDefinition{
		Name:         t.Name,
		Title:        optional(t.Title),
		Description:  optional(t.Description),
		InputSchema:  t.InputSchema,
		OutputSchema: optional(t.OutputSchema),
		Hints:        hints,
		Needs:        each(t.Needs, func(kind Grant) abi.PermissionKind { return abi.PermissionKind(kind) }),
		Icons:        each(t.Icons, Icon.wire),
		Meta:         t.Meta.wire(),
	}
}

func toResult(output any) Result {
	switch output := output.(type) {
	case string:
		return Result{Content: []Content{Text(output)}}
	case Content:
		return Result{Content: []Content{output}}
	case []Content:
		return Result{Content: output}
	case Result:
		return output
	case *Result:
		return *cmp.Or(output, &Result{})
	}
	return Result{Structured: output}
}

func (r Result) wire() abi.ToolResult {
	result := abi.ToolResult{Content: each(r.Content, Content.wire), IsError: r.IsError, Meta: r.Meta.wire()}
	if r.Structured != nil {
		result.Structured = new(encode(r.Structured))
	}
	return result
}

func (r *registry) CallTool(ctx abi.Context, name, arguments string) abi.Result[abi.ToolOutcome, abi.Failure] {
	asked := func(questions abi.InputRequired) abi.ToolOutcome {
		return abi.ToolOutcome{Tag: abi.ToolOutcomeInputRequired, InputRequired: questions}
	}
	return serve(ctx, asked, func(call *Call) (none abi.ToolOutcome, _ error) {
		r, err := r.withDynamic(call)
		if err != nil {
			return none, err
		}
		for i := range r.tools {
			if tool := &r.tools[i]; tool.Name == name {
				output, err := tool.run(call, arguments)
				if err != nil {
					return none, err
				}
				return abi.ToolOutcome{Complete: toResult(output).wire()}, nil
			}
		}
		return none, NotFound("there is no tool %q", name)
	})
}

func (r *registry) ListTools(ctx abi.Context) abi.Result[[]abi.ToolDefinition, abi.Failure] {
	return serve(ctx, nil, func(call *Call) ([]abi.ToolDefinition, error) {
		r, err := r.withDynamic(call)
		return each(r.tools, toolEntry.wire), err
	})
}
