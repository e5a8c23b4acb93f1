package corral

import (
	"os"
	"time"

	"corral/internal/abi"
)

func init() {
	// Go ignores TZ on WASI.
	if name := os.Getenv("TZ"); name != "" {
		if zone, err := time.LoadLocation(name); err == nil {
			time.Local = zone
		}
	}
}

// Progress reports how far this call is. done must rise. A zero total or empty message is left out.
func Progress(done, total float64, message string) {
	abi.Progress(done, optional(total), optional(message))
}

// Level is how much a log message matters.
type Level uint8

// The levels of RFC 5424.
const (
	LevelDebug     Level = abi.LogLevelDebug
	LevelInfo      Level = abi.LogLevelInfo
	LevelNotice    Level = abi.LogLevelNotice
	LevelWarning   Level = abi.LogLevelWarning
	LevelError     Level = abi.LogLevelError
	LevelCritical  Level = abi.LogLevelCritical
	LevelAlert     Level = abi.LogLevelAlert
	LevelEmergency Level = abi.LogLevelEmergency
)

// Log sends data, as JSON, to a client that asked for this level. An error is sent as its message.
func Log(level Level, data any) {
	if err, ok := data.(error); ok {
		data = err.Error()
	}
	abi.Log(abi.LogLevel(level), nil, encode(data))
}

// ResourceUpdated tells subscribers that a resource changed.
func ResourceUpdated(uri string) { abi.ResourceUpdated(uri) }

// ResourcesChanged tells clients to list resources again.
func ResourcesChanged() { abi.ListChanged(abi.ListKindResources) }

// ToolsChanged tells clients to list tools again. It needs the Dynamic grant.
func ToolsChanged() { abi.ListChanged(abi.ListKindTools) }

// PromptsChanged tells clients to list prompts again. It needs the Dynamic grant.
func PromptsChanged() { abi.ListChanged(abi.ListKindPrompts) }

// Folder is a granted folder, in which package os works.
type Folder struct {
	Path     string
	Writable bool
}

// Folders gives the granted folders.
func Folders() (folders []Folder) {
	for _, preopen := range abi.FilesystemGetDirectories() {
		// The one without flags is no grant: it only brings other paths to the host.
		if flags := preopen.First.GetFlags().Ok; flags != 0 {
			folders = append(folders, Folder{preopen.Second, flags&abi.FilesystemDescriptorFlagsMutateDirectory != 0})
		}
		preopen.First.Drop()
	}
	return folders
}
