// Myers's difference algorithm, in the variant that needs only linear space.
#include "diff.h"

#include <string.h>

typedef struct {
    long before, after;
} point;

// How far along `before` a search has come on each diagonal, which may be negative.
typedef struct {
    long *forward, *backward;
} frontiers;

document split_lines(corral_str text) {
    size_t most = 1;
    for (size_t at = 0; at < text.len; at++) most += text.ptr[at] == '\n';
    document all = {corral_alloc(most, sizeof(line)), 0};
    for (size_t at = 0; at < text.len; all.count++) {
        line *next = &all.lines[all.count];
        next->text.ptr = text.ptr + at;
        do {
            next->hash = next->hash * 31 + (unsigned char)text.ptr[at++];
            next->text.len++;
        } while (at < text.len && text.ptr[at - 1] != '\n');
    }
    return all;
}

static bool same(const line *one, const line *other) {
    return one->hash == other->hash && one->text.len == other->text.len &&
           memcmp(one->text.ptr, other->text.ptr, one->text.len) == 0;
}

static const line *nth(document side, long index, bool from_end) {
    return &side.lines[from_end ? side.count - 1 - index : index];
}

static document slice(document side, long from, long to) {
    return (document){side.lines + from, to - from};
}

// Extends one search to `edits` edits. True if it has met the other, at `*met`.
static bool advance(document before, document after, frontiers reach, long edits, bool from_end,
                    point *met) {
    long *own = from_end ? reach.backward : reach.forward;
    const long *other = from_end ? reach.forward : reach.backward;
    long other_edits = from_end ? edits : edits - 1;
    long skew = before.count - after.count;
    bool may_meet = (skew % 2 == 0) == from_end;
    long lowest = edits > after.count ? edits - 2 * after.count : -edits;
    long highest = edits > before.count ? 2 * before.count - edits : edits;
    for (long diagonal = lowest; diagonal <= highest; diagonal += 2) {
        bool adds =
            diagonal == -edits || (diagonal != edits && own[diagonal - 1] < own[diagonal + 1]);
        long x = adds ? own[diagonal + 1] : own[diagonal - 1] + 1;
        long y = x - diagonal;
        while (x < before.count && y < after.count &&
               same(nth(before, x, from_end), nth(after, y, from_end)))
            x++, y++;
        own[diagonal] = x;
        long facing = skew - diagonal;
        if (may_meet && -other_edits <= facing && facing <= other_edits &&
            x + other[facing] >= before.count) {
            *met = from_end ? (point){before.count - x, after.count - y} : (point){x, y};
            return true;
        }
    }
    return false;
}

// A point that halves a shortest edit.
static point middle(document before, document after, frontiers reach) {
    point met = {0};
    reach.forward[1] = reach.backward[1] = 0;
    for (long edits = 0;; edits++) {
        if (advance(before, after, reach, edits, false, &met) ||
            advance(before, after, reach, edits, true, &met))
            return met;
    }
}

static void compare(document before, document after, frontiers reach) {
    while (before.count && after.count && same(before.lines, after.lines)) {
        before = slice(before, 1, before.count);
        after = slice(after, 1, after.count);
    }
    while (before.count && after.count && same(nth(before, 0, true), nth(after, 0, true))) {
        before.count--;
        after.count--;
    }
    if (!before.count || !after.count) {
        for (long at = 0; at < before.count; at++) before.lines[at].changed = true;
        for (long at = 0; at < after.count; at++) after.lines[at].changed = true;
        return;
    }
    point cut = middle(before, after, reach);
    compare(slice(before, 0, cut.before), slice(after, 0, cut.after), reach);
    compare(slice(before, cut.before, before.count), slice(after, cut.after, after.count), reach);
}

void mark_changes(document before, document after) {
    size_t radius = (size_t)(before.count + after.count) / 2 + 2;
    long *forward = corral_alloc(2 * radius + 1, sizeof(long));
    long *backward = corral_alloc(2 * radius + 1, sizeof(long));
    compare(before, after, (frontiers){forward + radius, backward + radius});
}
