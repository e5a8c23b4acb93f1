// The example plugin's comparison, against the slow and obvious one.
#include "../../../plugins/diff/diff.h"
#include "check.h"

enum { LONGEST = 24 };

static document any_document(void) {
    corral_buffer text = {0};
    uint32_t letters = 1 + below(6);
    for (uint32_t left = below(LONGEST + 1); left; left--) {
        corral_append(&text, corral_format("%u\n", below(letters)));
    }
    return split_lines(corral_buffer_str(&text));
}

static size_t longest_common(document before, document after) {
    size_t best[LONGEST + 1][LONGEST + 1] = {0};
    for (long x = 0; x < before.count; x++) {
        for (long y = 0; y < after.count; y++) {
            size_t skipping = best[x][y + 1] > best[x + 1][y] ? best[x][y + 1] : best[x + 1][y];
            bool same = *before.lines[x].text.ptr == *after.lines[y].text.ptr;
            best[x + 1][y + 1] = same ? best[x][y] + 1 : skipping;
        }
    }
    return best[before.count][after.count];
}

static corral_str unchanged(document side) {
    corral_buffer letters = {0};
    for (long at = 0; at < side.count; at++) {
        if (!side.lines[at].changed)
            corral_append(&letters, (corral_str){side.lines[at].text.ptr, 1});
    }
    return corral_buffer_str(&letters);
}

static void the_fewest_lines_change(void) {
    document before = any_document();
    document after = any_document();
    mark_changes(before, after);
    CHECK(corral_equals(unchanged(before), unchanged(after).ptr));
    CHECK(unchanged(before).len == longest_common(before, after));
}

int main(void) { for_each_seed(20000, the_fewest_lines_change); }
