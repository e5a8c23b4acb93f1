package corral

import (
	"cmp"
	"time"

	"corral/internal/abi"
	"corral/internal/schema"
)

// Resource is something that can be read at a URI.
type Resource struct {
	URI, Name, Title, Description, MIMEType string
	// Size is in bytes. Zero means unknown.
	Size        uint64
	Icons       []Icon
	Annotations *Annotations
	Meta        Meta
}

// Template is a family of resources. Its URI is an RFC 6570 template, such as notes://{name}.
type Template struct {
	URI, Name, Title, Description, MIMEType string
	Icons                                   []Icon
	Annotations                             *Annotations
	Meta                                    Meta
}

// Contents is what lies at a URI: Blob if that is not nil, else Text. In a read, URI and MIMEType
// default to those of the resource.
type Contents struct {
	URI, MIMEType string
	Text          string
	Blob          []byte
	Meta          Meta
}

// ReadResult is the long form of what a read gives.
type ReadResult struct {
	Contents []Contents
	Cache    Cache
	Meta     Meta
}

// Cache says how long a client may keep a result. The zero value is stale at once.
type Cache struct {
	TTL time.Duration
	// Public says that the result is the same for every user.
	Public bool
}

// ResourcePage is some of the plugin's resources. An empty NextCursor ends the list.
type ResourcePage struct {
	Resources  []Resource
	NextCursor string
	Cache      Cache
}

type reader func(*Call, abi.ReadRequest) (any, error)

type resourceEntry struct {
	Resource
	read reader
}

type templateEntry struct {
	Template
	read reader
}

// AddResource registers and lists a resource with a fixed URI.
//
// Out is string, []byte, Contents, []Contents or ReadResult. Any other type is sent as JSON.
func AddResource[Out any](resource Resource, handle func(*Call) (Out, error)) {
	read := func(call *Call, _ abi.ReadRequest) (any, error) { return handle(call) }
	registered.resources = append(registered.resources, resourceEntry{resource, read})
}

// AddTemplate registers a family of resources. The fields of the struct In get the template's
// variables, and Out is as in AddResource.
func AddTemplate[In, Out any](template Template, handle func(*Call, In) (Out, error)) {
	read := func(call *Call, request abi.ReadRequest) (any, error) {
		var input In
		if err := schema.DecodeTexts(byName(request.Variables), &input); err != nil {
			return nil, InvalidArgument("%w", err)
		}
		return handle(call, input)
	}
	registered.templates = append(registered.templates, templateEntry{template, read})
}

// SetResourceList lists resources beyond the fixed ones. The cursor is untrusted, and empty at first.
func SetResourceList(list func(call *Call, cursor string) (ResourcePage, error)) {
	registered.list = list
}

func byName(pairs []abi.Tuple[string, string]) map[string]string {
	values := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		values[pair.First] = pair.Second
	}
	return values
}

func (r *registry) ListResources(ctx abi.Context, cursor *string) abi.Result[abi.ResourcePage, abi.Failure] {
	return serve(ctx, nil, func(call *Call) (listed abi.ResourcePage, err error) {
		if cursor == nil {
			listed.Items = each(r.resources, resourceEntry.wire)
		}
		if r.list != nil {
			var page ResourcePage
			page, err = r.list(call, orZero(cursor))
			listed.Items = append(listed.Items, each(page.Resources, Resource.wire)...)
			listed.NextCursor, listed.Cache = optional(page.NextCursor), page.Cache.wire()
		}
		return listed, err
	})
}

func (r *registry) ReadResource(ctx abi.Context, request abi.ReadRequest) abi.Result[abi.ReadOutcome, abi.Failure] {
	asked := func(questions abi.InputRequired) abi.ReadOutcome {
		return abi.ReadOutcome{Tag: abi.ReadOutcomeInputRequired, InputRequired: questions}
	}
	return serve(ctx, asked, func(call *Call) (none abi.ReadOutcome, _ error) {
		read, mimeType := r.readerOf(request)
		if read == nil {
			return none, NotFound("there is no resource %q", request.Uri)
		}
		output, err := read(call, request)
		if err != nil {
			return none, err
		}
		result := toReadResult(output, mimeType)
		contents := each(result.Contents, func(it Contents) abi.ResourceContents {
			it.URI, it.MIMEType = cmp.Or(it.URI, request.Uri), cmp.Or(it.MIMEType, mimeType)
			return it.wire()
		})
		return abi.ReadOutcome{Complete: abi.ReadResult{Contents: contents, Cache: result.Cache.wire(), Meta: result.Meta.wire()}}, nil
	})
}

func (r *registry) readerOf(request abi.ReadRequest) (read reader, mimeType string) {
	for _, resource := range r.resources {
		if resource.URI == request.Uri {
			return resource.read, resource.MIMEType
		}
	}
	for _, template := range r.templates {
		if template.URI == orZero(request.Template) {
			return template.read, template.MIMEType
		}
	}
	return nil, ""
}

func toReadResult(output any, mimeType string) ReadResult {
	var only Contents
	switch output := output.(type) {
	case ReadResult:
		return output
	case []Contents:
		return ReadResult{Contents: output}
	case Contents:
		only = output
	case string:
		only.Text = output
	case []byte:
		if only.Blob = output; output == nil {
			only.Blob = []byte{}
		}
	default:
		only = Contents{Text: encode(output), MIMEType: cmp.Or(mimeType, "application/json")}
	}
	return ReadResult{Contents: []Contents{only}}
}

func (r Resource) wire() abi.ResourceDefinition {
	return abi.ResourceDefinition{
		Uri: r.URI, Name: cmp.Or(r.Name, r.URI), Title: optional(r.Title), Description: optional(r.Description),
		MimeType: optional(r.MIMEType), Size: optional(r.Size), Icons: each(r.Icons, Icon.wire),
		Annotations: r.Annotations.wire(), Meta: r.Meta.wire(),
	}
}

func (t Template) wire() abi.ResourceTemplate {
	return abi.ResourceTemplate{
		UriTemplate: t.URI, Name: cmp.Or(t.Name, t.URI), Title: optional(t.Title), Description: optional(t.Description),
		MimeType: optional(t.MIMEType), Icons: each(t.Icons, Icon.wire),
		Annotations: t.Annotations.wire(), Meta: t.Meta.wire(),
	}
}

func (c Contents) wire() abi.ResourceContents {
	body := abi.Body{Tag: abi.BodyText, Text: c.Text}
	if c.Blob != nil {
		body = abi.Body{Tag: abi.BodyBlob, Blob: c.Blob}
	}
	return abi.ResourceContents{Uri: c.URI, MimeType: optional(c.MIMEType), Body: body, Meta: c.Meta.wire()}
}

func (c Cache) wire() *abi.CacheHint {
	return optional(abi.CacheHint{TtlMs: uint64(max(c.TTL.Milliseconds(), 0)), Public: c.Public})
}
