#ifndef DIFF_H
#define DIFF_H

#include <corral.h>

typedef struct {
    corral_str text; // With its newline, if it has one.
    uint32_t hash;
    bool changed;
} line;

typedef struct {
    line *lines;
    long count;
} document;

document split_lines(corral_str text);

// Marks the fewest lines whose removal leaves both documents the same.
void mark_changes(document before, document after);

// The marked changes as hunks, with `context` unchanged lines around each change.
corral_str unified_hunks(document before, document after, long context);

#endif
