package corral

import (
	"errors"
	"fmt"
	"testing"

	"corral/internal/abi"
)

func TestErrorsKeepTheirKindWhenWrapped(t *testing.T) {
	kinds := map[uint8]error{
		abi.FailureNotFound:          NotFound("no %s", "note"),
		abi.FailureInvalidArgument:   InvalidArgument("bad"),
		abi.FailureMissingCapability: Ask(nil, ListRoots("roots")),
		abi.FailureFailed:            errors.New("plain"),
	}
	for want, err := range kinds {
		registered = registry{}
		AddTool(Tool{Name: "t"}, func(*Call, struct{}) (string, error) { return "", fmt.Errorf("wrapped: %w", err) })
		if got := registered.CallTool(abi.Context{}, "t", "{}"); !got.Failed() || got.Err.Tag != want {
			t.Errorf("%v gave %+v", err, got.Err)
		}
	}
}

func TestDynamicToolsLastOneRequest(t *testing.T) {
	registered = registry{}
	SetDynamic(func(call *Call) error {
		AddTool(Tool{Name: call.User}, func(*Call, struct{}) (string, error) { return "", nil })
		return nil
	})
	for _, user := range []string{"ann", "bob"} {
		if tools := registered.ListTools(abi.Context{User: user}).Ok; len(tools) != 1 || tools[0].Name != user {
			t.Errorf("%s sees %+v", user, tools)
		}
	}
}
