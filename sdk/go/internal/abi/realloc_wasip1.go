package abi

import "unsafe"

const pageSize = 64 << 10

// The runtime assumes that it alone grows memory, so growth must move its own marks.

//go:linkname heapBreak runtime.bloc
var heapBreak uintptr

//go:linkname memoryEnd runtime.blocMax
var memoryEnd uintptr

//go:linkname growMemory runtime.growMemory
func growMemory(pages int32) int32

// firstChunk serves the WASI adapter, which takes two pages before the runtime has started,
// and then all small calls.
var firstChunk [4 * pageSize]byte

func init() {
	// The adapter keeps what it took.
	inbox.start, inbox.readers = inbox.next, 0
}

// realloc runs while any call to the host would trap. The collector and the scheduler both read
// the host's clock, so it must not allocate, nor call anything that checks for stack space.
//
//go:wasmexport cabi_realloc
//go:nosplit
func realloc(old, oldSize, align, size uint32) uint32 {
	if inbox.end == 0 {
		inbox.next = uintptr(unsafe.Pointer(&firstChunk))
		inbox.end = inbox.next + uintptr(len(firstChunk))
	}
	if inbox.readers == 0 {
		// No import is waiting, so this is an argument of the export that is about to run.
		inbox.readers = 1
	}
	if old != 0 && size <= oldSize {
		return old
	}
	address := (inbox.next + uintptr(align) - 1) &^ (uintptr(align) - 1)
	if address+uintptr(size) > inbox.end {
		// Outgrown chunks are never freed. Doubling keeps their sum below the newest one's size.
		length := (max(uintptr(size), 2*(inbox.end-inbox.start)) + 2*pageSize - 1) &^ (pageSize - 1)
		address = heapBreak
		if address+length > memoryEnd {
			if growMemory(int32((address+length-memoryEnd)/pageSize)) < 0 {
				// An address out of bounds makes the host end the call.
				return -align
			}
			memoryEnd = address + length
		}
		heapBreak = address + length
		inbox.start, inbox.end = address, address+length
	}
	inbox.next = address + uintptr(size)
	for i := range uintptr(oldSize) {
		*(*byte)(unsafe.Add(nil, address+i)) = *(*byte)(unsafe.Add(nil, uintptr(old)+i))
	}
	return uint32(address)
}
