package corral

import (
	"time"

	"corral/internal/abi"
)

// Content is one piece of a tool's result or of a prompt.
type Content struct {
	Annotations *Annotations
	Meta        Meta

	block abi.Block
}

// Role is a side of the conversation.
type Role uint8

// The roles.
const (
	User      Role = abi.RoleUser
	Assistant Role = abi.RoleAssistant
)

// Annotations are hints on how a client should use something.
type Annotations struct {
	Audience []Role
	// Priority is from 0, optional, to 1, required.
	Priority     *float64
	LastModified time.Time
}

// Text is plain text or Markdown.
func Text(text string) Content { return Content{block: abi.Block{Tag: abi.BlockText, Text: text}} }

// Image is a picture, as raw bytes.
func Image(data []byte, mimeType string) Content {
	return Content{block: abi.Block{Tag: abi.BlockImage, Image: abi.Media{Data: data, MimeType: mimeType}}}
}

// Audio is a sound, as raw bytes.
func Audio(data []byte, mimeType string) Content {
	return Content{block: abi.Block{Tag: abi.BlockAudio, Audio: abi.Media{Data: data, MimeType: mimeType}}}
}

// Link names a resource that the client may read later.
func Link(resource Resource) Content {
	return Content{block: abi.Block{Tag: abi.BlockLink, Link: resource.wire()}}
}

// Embed sends a resource whole.
func Embed(contents Contents) Content {
	return Content{block: abi.Block{Tag: abi.BlockEmbedded, Embedded: contents.wire()}}
}

func (c Content) wire() abi.Content {
	return abi.Content{Block: c.block, Annotations: c.Annotations.wire(), Meta: c.Meta.wire()}
}

func (a *Annotations) wire() *abi.Annotations {
	if a == nil {
		return nil
	}
	annotations := &abi.Annotations{
		Audience: each(a.Audience, func(role Role) abi.Role { return abi.Role(role) }),
		Priority: a.Priority,
	}
	if !a.LastModified.IsZero() {
		annotations.LastModified = new(a.LastModified.Format(time.RFC3339))
	}
	return annotations
}
