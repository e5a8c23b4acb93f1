#include "diff.h"

#include <string.h>

typedef struct {
    const char *name;
    corral_str text;
} version;

static corral_status reply(corral_call *call, version old, version changed) {
    document before = split_lines(old.text);
    document after = split_lines(changed.text);
    mark_changes(before, after);
    corral_str hunks = unified_hunks(before, after, (long)corral_arg_int(call, "context"));
    if (!hunks.len) return corral_textf(call, "No differences.");
    corral_buffer patch = {0};
    corral_append(&patch, corral_format("--- %s\n+++ %s\n", old.name, changed.name));
    corral_append(&patch, hunks);
    return corral_text(call, corral_buffer_str(&patch));
}

static corral_status compare_texts(corral_call *call) {
    return reply(call, (version){"before", corral_arg(call, "before")},
                 (version){"after", corral_arg(call, "after")});
}

static corral_status load(corral_str path, version *file) {
    file->name = path.ptr;
    CORRAL_TRY(corral_read_file(path, &file->text));
    if (!memchr(file->text.ptr, '\0', file->text.len)) return CORRAL_OK;
    return corral_invalid_argument("%s is binary; name a text file", path.ptr);
}

static corral_status compare_files(corral_call *call) {
    version before;
    version after;
    CORRAL_TRY(load(corral_arg(call, "before"), &before));
    CORRAL_TRY(load(corral_arg(call, "after"), &after));
    return reply(call, before, after);
}

#define CONTEXT                                                                                    \
    {                                                                                              \
        .name = "context",                                                                         \
        .description = "How many unchanged lines to show around each change.",                     \
        .type = CORRAL_INTEGER,                                                                    \
        .default_json = "3",                                                                       \
        .keywords = CORRAL_JSON({"minimum": 0, "maximum": 100000}),                                   \
        }

static const corral_tool tools[] = {
    {
        .name = "compare_texts",
        .description = "Show how two texts differ, line by line, as a unified diff.",
        .run = compare_texts,
        .read_only = CORRAL_YES,
        .open_world = CORRAL_NO,
        .input = CORRAL_FIELDS({.name = "before", .description = "The old text."},
                               {.name = "after", .description = "The new text."}, CONTEXT),
    },
    {
        .name = "compare_files",
        .description = "Show how two text files differ, line by line, as a unified diff.",
        .run = compare_files,
        .read_only = CORRAL_YES,
        .open_world = CORRAL_NO,
        .needs = CORRAL_GRANT_READ,
        .input = CORRAL_FIELDS({.name = "before", .description = "The old file's absolute path."},
                               {.name = "after", .description = "The new file's absolute path."},
                               CONTEXT),
    },
    {0},
};

const corral_plugin corral_manifest = {
    .name = "diff",
    .version = "0.1.0",
    .summary = "Compares texts and files.",
    .tools = tools,
    .permissions = CORRAL_PERMISSIONS({
        .kind = CORRAL_GRANT_READ,
        .reason = "To compare files. Comparing texts needs no grant.",
    }),
};
