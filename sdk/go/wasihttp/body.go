package wasihttp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"corral/internal/abi"
)

// wait blocks until ready is ready or the deadline has passed, and drops it.
func wait(ctx context.Context, ready abi.IoPollable) error {
	defer ready.Drop()
	if err := ctx.Err(); err != nil {
		return err
	}
	events := []abi.IoPollable{ready}
	if deadline, ok := ctx.Deadline(); ok {
		timer := abi.ClocksSubscribeDuration(uint64(max(time.Until(deadline), 0)))
		defer timer.Drop()
		events = append(events, timer)
	}
	for _, index := range abi.IoPoll(events) {
		if index != 0 {
			return context.DeadlineExceeded
		}
	}
	return nil
}

// streamError gives closed for a stream that has simply ended.
func streamError(err abi.IoStreamError, closed error) error {
	if err.Tag == abi.IoStreamErrorClosed {
		return closed
	}
	cause := err.LastOperationFailed
	defer cause.Drop()
	if code := abi.HttpHttpErrorCode(cause); code != nil {
		return hostError(*code)
	}
	return errors.New(cause.ToDebugString())
}

type bodyWriter struct {
	ctx    context.Context
	stream abi.IoOutputStream
}

func (w bodyWriter) Write(data []byte) (written int, _ error) {
	for written < len(data) {
		if err := wait(w.ctx, w.stream.Subscribe()); err != nil {
			return written, err
		}
		room := w.stream.CheckWrite()
		if room.Failed() {
			return written, streamError(room.Err, io.ErrClosedPipe)
		}
		count := int(min(room.Ok, uint64(len(data)-written)))
		if result := w.stream.Write(data[written : written+count]); result.Failed() {
			return written, streamError(result.Err, io.ErrClosedPipe)
		}
		written += count
	}
	return written, nil
}

func (w bodyWriter) flush() error {
	// Once a body has its promised length, the host may close the stream.
	if result := w.stream.Flush(); result.Failed() {
		return streamError(result.Err, nil)
	}
	return wait(w.ctx, w.stream.Subscribe())
}

type bodyReader struct {
	ctx    context.Context
	body   abi.HttpIncomingBody
	stream abi.IoInputStream
	// ended is what every later read gives. Once it is set, the handles are gone.
	ended error
}

func (r *bodyReader) Read(buffer []byte) (int, error) {
	for r.ended == nil && len(buffer) > 0 {
		chunk := r.stream.Read(uint64(len(buffer)))
		if chunk.Failed() {
			r.end(streamError(chunk.Err, io.EOF))
		} else if len(chunk.Ok) > 0 {
			return copy(buffer, chunk.Ok), nil
		} else if err := wait(r.ctx, r.stream.Subscribe()); err != nil {
			r.end(err)
		}
	}
	return 0, r.ended
}

func (r *bodyReader) Close() error {
	r.end(http.ErrBodyReadAfterClose)
	return nil
}

func (r *bodyReader) end(why error) {
	if r.ended == nil {
		r.ended = why
		r.stream.Drop()
		r.body.Drop()
	}
}
