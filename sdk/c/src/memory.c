// The call's memory: handed out in order, and released all at once.
#include "internal.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK = 32 * 1024, ALIGNMENT = alignof(max_align_t) };

typedef struct block {
    struct block *previous;
    max_align_t bytes[];
} block;

// Most calls fit in this, and so never grow the instance's memory.
static alignas(max_align_t) char first_chunk[CHUNK];
static char *chunk = first_chunk;
static size_t used;
static block *blocks;

static char *add_block(size_t size) {
    block *added = malloc(sizeof *added + size);
    if (!added) abort();
    added->previous = blocks;
    blocks = added;
    return (char *)added->bytes;
}

void *corral_alloc(size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) abort();
    if (bytes > CHUNK / 4) return memset(add_block(bytes), 0, bytes);
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (used + bytes > CHUNK) {
        chunk = add_block(CHUNK);
        used = 0;
    }
    used += bytes;
    return memset(chunk + used - bytes, 0, bytes);
}

void *corral_make_room(void *items, size_t count, size_t size) {
    // The capacity is the next power of two, so it need not be stored.
    if (count & (count - 1)) return items;
    void *larger = corral_alloc(count ? 2 * count : 1, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

void corral_release_memory(void) {
    while (blocks) {
        block *previous = blocks->previous;
        free(blocks);
        blocks = previous;
    }
    chunk = first_chunk;
    used = 0;
}
