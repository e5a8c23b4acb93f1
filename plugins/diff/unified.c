// The unified format, as `patch` reads it.
#include "diff.h"

// One line of the whole comparison, with how many lines of each side precede it.
typedef struct {
    char sign;
    corral_str text;
    long before, after;
} row;

// Gives the number of rows. One more follows them, to hold the totals.
static long merge(document before, document after, row *rows) {
    long count = 0;
    for (long x = 0, y = 0; x < before.count || y < after.count; count++) {
        row *next = &rows[count];
        if (x < before.count && before.lines[x].changed) {
            next->sign = '-';
            next->text = before.lines[x++].text;
        } else {
            next->sign = after.lines[y].changed ? '+' : ' ';
            next->text = after.lines[y++].text;
            x += next->sign == ' ';
        }
        next[1] = (row){.before = x, .after = y};
    }
    return count;
}

// An empty range is named by the line before it.
static const char *range(long from, long to) {
    if (to - from == 1) return corral_format("%ld", to).ptr;
    return corral_format("%ld,%ld", from + (to > from), to - from).ptr;
}

static void write_hunk(corral_buffer *out, const row *first, const row *end) {
    corral_append(out, corral_format("@@ -%s +%s @@\n", range(first->before, end->before),
                                     range(first->after, end->after)));
    for (const row *it = first; it < end; it++) {
        corral_append(out, (corral_str){&it->sign, 1});
        corral_append(out, it->text);
        if (out->ptr[out->len - 1] != '\n')
            corral_append(out, corral_cstr("\n\\ No newline at end of file\n"));
    }
}

corral_str unified_hunks(document before, document after, long context) {
    row *rows = corral_alloc((size_t)(before.count + after.count) + 1, sizeof *rows);
    long count = merge(before, after, rows);
    corral_buffer out = {0};
    for (long at = 0; at < count; at++) {
        if (rows[at].sign == ' ') continue;
        long first = at > context ? at - context : 0;
        // Changes whose contexts touch share a hunk.
        for (long next = at + 1; next < count && next - at <= 2 * context + 1; next++) {
            if (rows[next].sign != ' ') at = next;
        }
        long end = at + 1 + context;
        write_hunk(&out, rows + first, rows + (end < count ? end : count));
    }
    return corral_buffer_str(&out);
}
