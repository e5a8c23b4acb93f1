// Build compiles the project in the working folder to a WASI 0.1 reactor. `corral build` runs it.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

type goPackage struct {
	ImportPath, Name, Dir string
	Standard              bool
	GoFiles, CgoFiles     []string
}

func main() {
	if err := build(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func build() error {
	packages, err := dependencies("CGO_ENABLED=0")
	if err != nil {
		return err
	}
	if err := refuseCgo(packages); err != nil {
		return err
	}
	project := packages[len(packages)-1]
	if project.Name != "main" {
		return errors.New("the project's folder must hold `package main`, with an empty `func main() {}`")
	}
	arguments := []string{
		"build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-o", os.Getenv("CORRAL_OUTPUT"),
		// The sandbox has no zone files.
		"-tags=timetzdata",
		// The SDK's cabi_realloc reaches into the runtime, to take memory without a collection.
		"-ldflags=-s -checklinkname=0",
	}
	// Starting net/http costs every call, so only a plugin that has it anyway gets the transport.
	if _, ok := find(packages, "net/http"); ok {
		overlay, err := transportOverlay(project.Dir)
		if err != nil {
			return err
		}
		arguments = append(arguments, "-overlay", overlay)
	}
	return goCommand("CGO_ENABLED=0", append(arguments, ".")...).Run()
}

func goCommand(cgo string, arguments ...string) *exec.Cmd {
	command := exec.Command(os.Getenv("CORRAL_INTERPRETER"), arguments...)
	command.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", cgo)
	command.Stderr = os.Stderr
	return command
}

// dependencies lists every package of the plugin, its own last.
func dependencies(cgo string) (packages []goPackage, err error) {
	fields := "-json=ImportPath,Name,Dir,Standard,GoFiles,CgoFiles"
	listing, err := goCommand(cgo, "list", "-e", "-deps", "-buildvcs=false", fields, ".").Output()
	if err != nil {
		return nil, fmt.Errorf("cannot list the project's packages: %w", err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var next goPackage
		if err := decoder.Decode(&next); err != nil {
			return nil, err
		}
		packages = append(packages, next)
	}
	return packages, nil
}

func find(packages []goPackage, path string) (goPackage, bool) {
	for _, it := range packages {
		if it.ImportPath == path {
			return it, true
		}
	}
	return goPackage{}, false
}

// refuseCgo names a package that has C in it and no files that stand in when cgo is off.
func refuseCgo(built []goPackage) error {
	withCgo, err := dependencies("CGO_ENABLED=1")
	if err != nil {
		return err
	}
	for _, native := range withCgo {
		pure, isUsed := find(built, native.ImportPath)
		if !isUsed || native.Standard || len(native.CgoFiles) == 0 {
			continue
		}
		standsIn := func(file string) bool { return !slices.Contains(native.GoFiles, file) }
		if !slices.ContainsFunc(pure.GoFiles, standsIn) {
			return fmt.Errorf("%s uses cgo, and a plugin cannot hold native code; use a pure Go package", native.ImportPath)
		}
		fmt.Fprintf(os.Stderr, "warning: %s is built without its cgo parts\n", native.ImportPath)
	}
	return nil
}

// transportOverlay adds an import to the main package, without writing among the author's files.
func transportOverlay(project string) (string, error) {
	scratch := os.Getenv("CORRAL_SCRATCH")
	source, overlay := filepath.Join(scratch, "transport.go"), filepath.Join(scratch, "overlay.json")
	replace, err := json.Marshal(map[string]any{
		"Replace": map[string]string{filepath.Join(project, "corral_transport.go"): source},
	})
	return overlay, errors.Join(err,
		os.WriteFile(source, []byte("package main\n\nimport _ \"corral/wasihttp\"\n"), 0o644),
		os.WriteFile(overlay, replace, 0o644))
}
