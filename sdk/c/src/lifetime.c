// Ties the bindings to the call's memory, by replacing their weak definitions.
#include "internal.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 64 * 1024 };

// The WASI adapter takes a page for its stack and one for its state, and keeps them across calls.
// From `malloc`, they would grow the memory of every instance, which costs more than a small call.
static void *adapter_page(size_t size) {
    static alignas(max_align_t) char pages[2][PAGE];
    static size_t taken;
    void *lasting = size <= PAGE && taken < 2 ? pages[taken++] : malloc(size);
    if (!lasting) abort();
    return lasting;
}

// NOLINTBEGIN(misc-use-internal-linkage): the linker matches these, and no header declares them.

__attribute__((export_name("cabi_realloc"))) void *cabi_realloc(void *old, size_t old_size,
                                                                size_t alignment, size_t size) {
    // Only the adapter asks for more than a pointer's alignment: no list in the contract that comes
    // in needs that.
    if (alignment > sizeof(void *)) return adapter_page(size);
    // The extra byte puts a NUL after every string.
    void *fresh = corral_alloc(size + 1, 1);
    return old_size ? memcpy(fresh, old, old_size < size ? old_size : size) : fresh;
}

// The build renames the bindings' `free` to this.
void corral_leave_to_the_call(void *memory) { (void)memory; }

// The host calls these once it has copied a result.
#define RELEASE_AFTER(function, export)                                                            \
    __attribute__((export_name("cabi_post_corral:plugin/" export))) void                           \
    __wasm_export_exports_corral_plugin_##function##_post_return(uint8_t *result) {                \
        (void)result;                                                                              \
        corral_release_memory();                                                                   \
    }

RELEASE_AFTER(manifest_describe, "manifest@0.1.0#describe")
RELEASE_AFTER(tools_call_tool, "tools@0.1.0#call-tool")
RELEASE_AFTER(resources_list_resources, "resources@0.1.0#list-resources")
RELEASE_AFTER(resources_read_resource, "resources@0.1.0#read-resource")
RELEASE_AFTER(prompts_get_prompt, "prompts@0.1.0#get-prompt")
RELEASE_AFTER(completion_complete, "completion@0.1.0#complete")
RELEASE_AFTER(listings_list_tools, "listings@0.1.0#list-tools")
RELEASE_AFTER(listings_list_prompts, "listings@0.1.0#list-prompts")

// NOLINTEND(misc-use-internal-linkage)
