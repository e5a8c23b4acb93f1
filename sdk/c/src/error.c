// The errors that handlers return.
#include "internal.h"

static corral_status new_error(corral_error_kind kind, const char *format, va_list arguments) {
    corral_error *error = corral_alloc(1, sizeof *error);
    *error = (corral_error){.kind = kind, .message = corral_vformat(format, arguments)};
    return error;
}

#define CONSTRUCTOR(name, kind)                                                                    \
    corral_status name(const char *format, ...) {                                                  \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        corral_status error = new_error(kind, format, arguments);                                  \
        va_end(arguments);                                                                         \
        return error;                                                                              \
    }

CONSTRUCTOR(corral_fail, CORRAL_FAILED)
CONSTRUCTOR(corral_not_found, CORRAL_NOT_FOUND)
CONSTRUCTOR(corral_invalid_argument, CORRAL_INVALID_ARGUMENT)
