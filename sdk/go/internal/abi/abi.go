// Package abi carries the contract's types across the component model's canonical ABI.
//
// The ABI passes addresses in linear memory as integers, so this package alone uses unsafe.
package abi

//go:generate go run ../../tests/bindgen ../../../../wit .

import (
	"runtime"
	"strings"
	"unicode/utf8"
	"unsafe"
)

const noHost = "corral: this call needs the host, so it works only in a built plugin"

// Exports answers the host's calls.
var Exports Guest

// Unit stands for a missing payload.
type Unit struct{}

type Tuple[A, B any] struct {
	First  A
	Second B
}

type Result[T, E any] struct {
	Tag uint8
	Ok  T
	Err E
}

func (r Result[T, E]) Failed() bool { return r.Tag != 0 }

func Failed[T, E any](err E) Result[T, E] { return Result[T, E]{Tag: 1, Err: err} }

func presence[T any](value *T) uint8 {
	if value == nil {
		return 0
	}
	return 1
}

func at[T any](address uint32) *T { return (*T)(unsafe.Add(nil, address)) }

func spanAt(address uint32) (first, count uint32) {
	return *at[uint32](address), *at[uint32](address + 4)
}

// bytesAt is a view of the inbox, which the caller must copy.
func bytesAt(address uint32) []byte {
	first, count := spanAt(address)
	if count == 0 {
		return nil
	}
	return unsafe.Slice(at[byte](first), count)
}

// frame holds what the host is to read. That moves it off the stack, whose addresses change,
// and keeps it from the collector.
type frame struct{ held []unsafe.Pointer }

func (f *frame) hold(pointer unsafe.Pointer) uint32 {
	f.held = append(f.held, pointer)
	return uint32(uintptr(pointer))
}

// alloc gives zeroed memory that is aligned for any type.
func (f *frame) alloc(size int) uint32 {
	return f.hold(unsafe.Pointer(&make([]uint64, size/8+1)[0]))
}

func (f *frame) bytes(value []byte) (uint32, uint32) {
	return f.hold(unsafe.Pointer(unsafe.SliceData(value))), uint32(len(value))
}

// text mends invalid UTF-8, which a Go string may hold and which would trap.
func (f *frame) text(value string) (uint32, uint32) {
	if !utf8.ValidString(value) {
		value = strings.ToValidUTF8(value, "\uFFFD")
	}
	return f.hold(unsafe.Pointer(unsafe.StringData(value))), uint32(len(value))
}

func beginImport() *frame {
	inbox.readers++
	return &frame{}
}

func (f *frame) endImport() {
	inbox.release()
	runtime.KeepAlive(f)
}

// returned holds the last result, which the host reads after the export has returned.
var returned frame

func beginExport() *frame {
	returned = frame{}
	return &returned
}

// arena is memory outside Go's heap, where the host writes arguments and the results of imports.
// They are copied out at once, and the space is used again.
type arena struct {
	start, next, end uintptr
	// readers counts the calls that have yet to copy. Goroutines can interleave them.
	readers int
}

var inbox arena

func (a *arena) release() {
	if a.readers--; a.readers == 0 {
		a.next = a.start
	}
}
