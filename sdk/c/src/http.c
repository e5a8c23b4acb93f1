// A blocking HTTP client. Handles are dropped child first, or the host traps.
#include "wire.h"

#include <strings.h>

enum { DEFAULT_MAX_BODY = 16 << 20, LARGEST_WRITE = 4096, LARGEST_READ = 64 * 1024 };

const char *corral_find_header(const corral_header *headers, const char *name) {
    EACH (header, headers, name) {
        if (strcasecmp(header->name, name) == 0) return header->value;
    }
    return NULL;
}

static corral_status explain(const wasi_http_types_error_code_t *error) {
    static const char *const reasons[] = {
        [WASI_HTTP_TYPES_ERROR_CODE_DNS_TIMEOUT] = "looking up the host timed out",
        [WASI_HTTP_TYPES_ERROR_CODE_DNS_ERROR] = "the host's name was not found",
        [WASI_HTTP_TYPES_ERROR_CODE_DESTINATION_IP_PROHIBITED] = "the address is not allowed",
        [WASI_HTTP_TYPES_ERROR_CODE_CONNECTION_REFUSED] = "the connection was refused",
        [WASI_HTTP_TYPES_ERROR_CODE_CONNECTION_TERMINATED] = "the connection was closed",
        [WASI_HTTP_TYPES_ERROR_CODE_CONNECTION_TIMEOUT] = "connecting timed out",
        [WASI_HTTP_TYPES_ERROR_CODE_CONNECTION_READ_TIMEOUT] = "the server stopped answering",
        [WASI_HTTP_TYPES_ERROR_CODE_TLS_PROTOCOL_ERROR] = "the TLS handshake failed",
        [WASI_HTTP_TYPES_ERROR_CODE_TLS_CERTIFICATE_ERROR] = "the certificate is not trusted",
        [WASI_HTTP_TYPES_ERROR_CODE_HTTP_REQUEST_DENIED] = "it is not granted",
        [WASI_HTTP_TYPES_ERROR_CODE_HTTP_REQUEST_URI_INVALID] = "the URL is not valid",
        [WASI_HTTP_TYPES_ERROR_CODE_HTTP_RESPONSE_INCOMPLETE] = "the response was cut short",
        [WASI_HTTP_TYPES_ERROR_CODE_HTTP_PROTOCOL_ERROR] = "the server broke the protocol",
    };
    const char *reason = error->tag < sizeof reasons / sizeof *reasons ? reasons[error->tag] : NULL;
    if (error->tag == WASI_HTTP_TYPES_ERROR_CODE_INTERNAL_ERROR &&
        error->val.internal_error.is_some) {
        reason = from_wire(error->val.internal_error.val).ptr;
    }
    return corral_fail("the request failed: %s",
                       reason ? reason : corral_format("wasi:http error %d", error->tag).ptr);
}

static wasi_http_types_method_t method_of(const corral_request *request) {
    static const char *const known[] = {"GET",     "HEAD",    "POST",  "PUT",  "DELETE",
                                        "CONNECT", "OPTIONS", "TRACE", "PATCH"};
    const char *usual = request->body.ptr ? "POST" : "GET";
    const char *name = request->method ? request->method : usual;
    uint8_t tag = 0;
    while (tag < WASI_HTTP_TYPES_METHOD_OTHER && strcmp(known[tag], name) != 0) tag++;
    return (wasi_http_types_method_t){tag, {wire_cstr(name)}};
}

static bool add_header(wasi_http_types_own_fields_t fields, corral_header header) {
    sdk_string_t name = wire_cstr(header.name);
    wasi_http_types_field_value_t value = {(uint8_t *)header.value, corral_cstr(header.value).len};
    wasi_http_types_header_error_t error;
    return wasi_http_types_method_fields_append(wasi_http_types_borrow_fields(fields), &name,
                                                &value, &error);
}

static corral_status prepare(const corral_request *request,
                             wasi_http_types_own_outgoing_request_t *prepared) {
    corral_url url;
    CORRAL_TRY(corral_split_url(request->url, &url));
    wasi_http_types_own_fields_t fields = wasi_http_types_constructor_fields();
    EACH (header, request->headers, name) {
        if (add_header(fields, *header)) continue;
        wasi_http_types_fields_drop_own(fields);
        return corral_invalid_argument("the header `%s` is malformed or forbidden", header->name);
    }
    if (request->body.ptr && !corral_find_header(request->headers, "content-length")) {
        add_header(fields,
                   (corral_header){"content-length", corral_format("%zu", request->body.len).ptr});
    }
    *prepared = wasi_http_types_constructor_outgoing_request(fields);
    wasi_http_types_borrow_outgoing_request_t it =
        wasi_http_types_borrow_outgoing_request(*prepared);
    wasi_http_types_method_t method = method_of(request);
    wasi_http_types_scheme_t scheme = {.tag = url.secure ? WASI_HTTP_TYPES_SCHEME_HTTPS
                                                         : WASI_HTTP_TYPES_SCHEME_HTTP};
    sdk_string_t authority = wire_str(url.authority);
    sdk_string_t path = wire_str(url.path);
    if (wasi_http_types_method_outgoing_request_set_method(it, &method) &&
        wasi_http_types_method_outgoing_request_set_scheme(it, &scheme) &&
        wasi_http_types_method_outgoing_request_set_authority(it, &authority) &&
        wasi_http_types_method_outgoing_request_set_path_with_query(it, &path)) {
        return CORRAL_OK;
    }
    wasi_http_types_outgoing_request_drop_own(*prepared);
    return corral_invalid_argument("%s %s is not a valid request", from_wire(method.val.other).ptr,
                                   corral_copy(request->url).ptr);
}

// Whether the stream failed, as opposed to having ended.
static bool settle(wasi_io_streams_stream_error_t error) {
    if (error.tag == WASI_IO_STREAMS_STREAM_ERROR_CLOSED) return false;
    wasi_io_error_error_drop_own(error.val.last_operation_failed);
    return true;
}

// A server may answer before it has read everything, so the response tells how this went.
static void send_body(wasi_http_types_own_outgoing_body_t body, corral_str bytes) {
    wasi_io_streams_own_output_stream_t stream;
    if (wasi_http_types_method_outgoing_body_write(wasi_http_types_borrow_outgoing_body(body),
                                                   &stream)) {
        for (size_t sent = 0; sent < bytes.len; sent += LARGEST_WRITE) {
            size_t left = bytes.len - sent;
            sdk_list_u8_t piece = {(uint8_t *)bytes.ptr + sent,
                                   left < LARGEST_WRITE ? left : LARGEST_WRITE};
            wasi_io_streams_stream_error_t error;
            if (!wasi_io_streams_method_output_stream_blocking_write_and_flush(
                    wasi_io_streams_borrow_output_stream(stream), &piece, &error)) {
                settle(error);
                break;
            }
        }
        wasi_io_streams_output_stream_drop_own(stream);
    }
    wasi_http_types_error_code_t error;
    wasi_http_types_static_outgoing_body_finish(body, NULL, &error);
}

static const corral_header *headers_of(wasi_http_types_borrow_incoming_response_t incoming) {
    wasi_http_types_own_fields_t fields =
        wasi_http_types_method_incoming_response_headers(incoming);
    wasi_http_types_list_tuple2_field_name_field_value_t entries;
    wasi_http_types_method_fields_entries(wasi_http_types_borrow_fields(fields), &entries);
    wasi_http_types_fields_drop_own(fields);
    corral_header *headers = corral_alloc(entries.len + 1, sizeof *headers);
    for (size_t at = 0; at < entries.len; at++) {
        headers[at].name = from_wire(entries.ptr[at].f0).ptr;
        headers[at].value = from_bytes(entries.ptr[at].f1.ptr, entries.ptr[at].f1.len).ptr;
    }
    return headers;
}

static corral_status read_all(wasi_io_streams_borrow_input_stream_t stream, size_t most,
                              corral_str *bytes) {
    corral_buffer all = {0};
    sdk_list_u8_t piece;
    wasi_io_streams_stream_error_t error;
    while (
        wasi_io_streams_method_input_stream_blocking_read(stream, LARGEST_READ, &piece, &error)) {
        if (piece.len > most - all.len)
            return corral_fail("the response is longer than %zu bytes", most);
        corral_append(&all, from_bytes(piece.ptr, piece.len));
    }
    *bytes = corral_buffer_str(&all);
    return settle(error) ? corral_fail("the request failed: the response was cut short")
                         : CORRAL_OK;
}

static corral_status receive(wasi_http_types_borrow_incoming_response_t incoming, size_t most,
                             corral_response *response) {
    response->status = wasi_http_types_method_incoming_response_status(incoming);
    response->headers = headers_of(incoming);
    wasi_http_types_own_incoming_body_t body;
    wasi_io_streams_own_input_stream_t stream;
    // Both fail only when called twice.
    wasi_http_types_method_incoming_response_consume(incoming, &body);
    wasi_http_types_method_incoming_body_stream(wasi_http_types_borrow_incoming_body(body),
                                                &stream);
    corral_status status =
        read_all(wasi_io_streams_borrow_input_stream(stream), most, &response->body);
    wasi_io_streams_input_stream_drop_own(stream);
    wasi_http_types_incoming_body_drop_own(body);
    return status;
}

static wasi_http_types_result_own_incoming_response_error_code_t
wait_for(wasi_http_types_own_future_incoming_response_t future) {
    wasi_http_types_borrow_future_incoming_response_t it =
        wasi_http_types_borrow_future_incoming_response(future);
    wasi_io_poll_own_pollable_t ready =
        wasi_http_types_method_future_incoming_response_subscribe(it);
    wasi_http_types_result_result_own_incoming_response_error_code_void_t outcome;
    do {
        wasi_io_poll_method_pollable_block(wasi_io_poll_borrow_pollable(ready));
    } while (!wasi_http_types_method_future_incoming_response_get(it, &outcome));
    wasi_io_poll_pollable_drop_own(ready);
    wasi_http_types_future_incoming_response_drop_own(future);
    return outcome.val.ok;
}

corral_status corral_http(corral_request request, corral_response *response) {
    *response = (corral_response){0};
    wasi_http_types_own_outgoing_request_t outgoing = {0};
    CORRAL_TRY(prepare(&request, &outgoing));
    wasi_http_types_own_outgoing_body_t body = {0};
    bool has_body =
        request.body.ptr && wasi_http_types_method_outgoing_request_body(
                                wasi_http_types_borrow_outgoing_request(outgoing), &body);
    wasi_http_types_own_future_incoming_response_t future;
    wasi_http_types_error_code_t error;
    if (!wasi_http_outgoing_handler_handle(outgoing, NULL, &future, &error)) {
        if (has_body) wasi_http_types_outgoing_body_drop_own(body);
        return explain(&error);
    }
    if (has_body) send_body(body, request.body);
    wasi_http_types_result_own_incoming_response_error_code_t outcome = wait_for(future);
    if (outcome.is_err) return explain(&outcome.val.err);
    size_t most = request.max_body ? request.max_body : DEFAULT_MAX_BODY;
    corral_status status =
        receive(wasi_http_types_borrow_incoming_response(outcome.val.ok), most, response);
    wasi_http_types_incoming_response_drop_own(outcome.val.ok);
    return status;
}
