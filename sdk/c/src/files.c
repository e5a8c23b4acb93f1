// Whole files, with errors that a model can act on.
#include "internal.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static corral_status file_error(const char *action, corral_str path, int code) {
    return (code == ENOENT ? corral_not_found : corral_fail)(
        "cannot %s %.*s: %s", action, (int)path.len, path.ptr ? path.ptr : "", strerror(code));
}

static FILE *open_file(corral_str path, const char *mode) {
    // `fopen` would stop at a NUL, and open another file than the one named.
    if (path.ptr && !memchr(path.ptr, '\0', path.len)) return fopen(corral_copy(path).ptr, mode);
    errno = EINVAL;
    return NULL;
}

corral_status corral_read_file(corral_str path, corral_str *contents) {
    FILE *file = open_file(path, "rb");
    if (!file) return file_error("read", path, errno);
    corral_buffer all = {0};
    char piece[32 * 1024];
    // WASI opens a folder, and then calls it a bad descriptor.
    struct stat about;
    int code = fstat(fileno(file), &about) == 0 && S_ISDIR(about.st_mode) ? EISDIR : 0;
    while (!code && !feof(file)) {
        size_t length = fread(piece, 1, sizeof piece, file);
        if (ferror(file)) code = errno ? errno : EIO;
        corral_append(&all, (corral_str){piece, length});
    }
    (void)fclose(file);
    *contents = corral_buffer_str(&all);
    return code ? file_error("read", path, code) : CORRAL_OK;
}

corral_status corral_write_file(corral_str path, corral_str contents) {
    FILE *file = open_file(path, "wb");
    if (!file) return file_error("write", path, errno);
    int code =
        contents.len && fwrite(contents.ptr, 1, contents.len, file) < contents.len ? errno : 0;
    if (fclose(file) != 0 && !code) code = errno;
    return code ? file_error("write", path, code) : CORRAL_OK;
}
