// Package wasihttp sends net/http's requests through the host, which checks them against the
// grants and speaks TLS. The build adds it to any plugin that uses net/http.
package wasihttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strconv"

	"corral/internal/abi"
)

func init() {
	if runtime.GOOS == "wasip1" {
		http.DefaultTransport = Transport{}
	}
}

// Transport is the default transport of a plugin. A request honours its context's deadline, and
// holds up other goroutines while it waits.
type Transport struct{}

// RoundTrip implements http.RoundTripper.
func (Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		defer request.Body.Close()
	}
	ctx := request.Context()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	outgoing, err := newOutgoing(request)
	if err != nil {
		return nil, err
	}
	body := outgoing.Body().Ok
	handled := abi.HttpHandle(outgoing, nil)
	if handled.Failed() {
		body.Drop()
		return nil, hostError(handled.Err)
	}
	future := handled.Ok
	defer future.Drop()
	if err := send(ctx, body, request.Body); err != nil {
		return nil, err
	}
	if err := wait(ctx, future.Subscribe()); err != nil {
		return nil, err
	}
	arrived := future.Get().Ok
	if arrived.Failed() {
		return nil, hostError(arrived.Err)
	}
	return newResponse(request, arrived.Ok), nil
}

func newOutgoing(request *http.Request) (abi.HttpOutgoingRequest, error) {
	var scheme abi.HttpScheme
	switch request.URL.Scheme {
	case "http":
		scheme.Tag = abi.HttpSchemeHTTP
	case "https":
		scheme.Tag = abi.HttpSchemeHTTPS
	default:
		return 0, fmt.Errorf("unsupported protocol scheme %q", request.URL.Scheme)
	}
	fields := abi.HttpFieldsFromList(headerList(request))
	if fields.Failed() {
		return 0, fmt.Errorf("the host refused a header: %s", fields.Err.Case())
	}
	outgoing := abi.HttpOutgoingRequestConstructor(fields.Ok)
	if outgoing.SetMethod(method(request.Method)).Failed() || outgoing.SetScheme(&scheme).Failed() ||
		outgoing.SetAuthority(&request.URL.Host).Failed() ||
		outgoing.SetPathWithQuery(new(request.URL.RequestURI())).Failed() {
		outgoing.Drop()
		return 0, errors.New("the method or the URL is not valid")
	}
	return outgoing, nil
}

func method(name string) abi.HttpMethod {
	standard := [...]string{
		abi.HttpMethodGet: "GET", abi.HttpMethodHead: "HEAD", abi.HttpMethodPost: "POST",
		abi.HttpMethodPut: "PUT", abi.HttpMethodDelete: "DELETE", abi.HttpMethodConnect: "CONNECT",
		abi.HttpMethodOptions: "OPTIONS", abi.HttpMethodTrace: "TRACE", abi.HttpMethodPatch: "PATCH",
	}
	for tag, known := range standard {
		if known == cmp.Or(name, "GET") {
			return abi.HttpMethod{Tag: uint8(tag)}
		}
	}
	return abi.HttpMethod{Tag: abi.HttpMethodOther, Other: name}
}

func headerList(request *http.Request) (list []abi.Tuple[string, []byte]) {
	add := func(name, value string) {
		list = append(list, abi.Tuple[string, []byte]{First: name, Second: []byte(value)})
	}
	for name, values := range request.Header {
		switch http.CanonicalHeaderKey(name) {
		case "Connection", "Content-Length", "Host", "Keep-Alive", "Transfer-Encoding":
			// The connection is the host's.
		default:
			for _, value := range values {
				add(name, value)
			}
		}
	}
	isEmpty := request.Body == nil || request.Body == http.NoBody
	expectsBody := request.Method == "POST" || request.Method == "PUT" || request.Method == "PATCH"
	if request.ContentLength > 0 || isEmpty && expectsBody {
		add("Content-Length", strconv.FormatInt(request.ContentLength, 10))
	}
	return list
}

func send(ctx context.Context, body abi.HttpOutgoingBody, source io.Reader) error {
	if source != nil {
		stream := body.Write().Ok
		writer := bodyWriter{ctx, stream}
		_, err := io.Copy(writer, source)
		if err == nil {
			err = writer.flush()
		}
		stream.Drop()
		if err != nil {
			body.Drop()
			// When the other side stops reading, its response or the host's error says why.
			if errors.Is(err, io.ErrClosedPipe) {
				return nil
			}
			return err
		}
	}
	if finished := abi.HttpOutgoingBodyFinish(body, nil); finished.Failed() {
		return hostError(finished.Err)
	}
	return nil
}

func newResponse(request *http.Request, incoming abi.HttpIncomingResponse) *http.Response {
	header, fields := http.Header{}, incoming.Headers()
	for _, entry := range fields.Entries() {
		header.Add(entry.First, string(entry.Second))
	}
	fields.Drop()
	length, err := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if err != nil {
		length = -1
	}
	status, body := int(incoming.Status()), incoming.Consume().Ok
	incoming.Drop()
	return &http.Response{
		Status: strconv.Itoa(status) + " " + http.StatusText(status), StatusCode: status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, ContentLength: length, Request: request,
		Body: &bodyReader{ctx: request.Context(), body: body, stream: body.Stream().Ok},
	}
}

func hostError(code abi.HttpErrorCode) error {
	if code.InternalError != nil {
		return errors.New(*code.InternalError)
	}
	return errors.New(code.Case())
}
