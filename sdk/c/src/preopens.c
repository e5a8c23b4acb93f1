// Puts off the C library's search for granted folders until a path is first used.
//
// Zig's build of the library searches at start-up. That starts the WASI adapter and grows the
// memory, in every instance. Check the private names below with each new Zig.
#include <stdbool.h>
#include <stdint.h>

enum { BAD_DESCRIPTOR = 8 };

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*,misc-use-internal-linkage): the library's own names.

__attribute__((import_module("wasi_snapshot_preview1"), import_name("fd_prestat_get"))) int32_t
corral_fd_prestat_get(int32_t descriptor, int32_t result);
void __wasilibc_reset_preopens(void);

static bool started;

// This takes the place of the library's import, so that the first search ends at once.
int32_t __imported_wasi_snapshot_preview1_fd_prestat_get(int32_t descriptor, int32_t result) {
    return started ? corral_fd_prestat_get(descriptor, result) : BAD_DESCRIPTOR;
}

// It runs after the library's constructors, and before the plugin's.
__attribute__((constructor(101))) static void forget_the_first_search(void) {
    started = true;
    __wasilibc_reset_preopens();
}

// NOLINTEND(*-reserved-identifier,cert-dcl*,misc-use-internal-linkage)
