#include "io/draft.h"

#include "base/memory.h"
#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <weft.h>

enum {
    MAX_LINKS = 40,
    MAX_NAME_TRIES = 100,
};

wf_status io_report_save(const char *path, wf_status status) {
    if (status == WF_OK) return WF_OK;
    return wf_fail(status, "save '%s': %s", path ? path : "", error_message());
}

// Up to and with the last slash.
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

// Puts `name` in place of the last part of `path`, or of all of it if `name` is absolute.
static wf_status replace_name(char path[WF_PATH_BYTES], const char *name) {
    size_t kept = name[0] == '/' ? 0 : (size_t)folder_length(path), length = strlen(name);
    if (kept + length >= WF_PATH_BYTES)
        return error_set(WF_ERROR_LIMIT, "the path is longer than %d bytes", WF_PATH_BYTES - 1);
    memcpy(path + kept, name, length + 1);
    return WF_OK;
}

// The path is made absolute, so that it means the same in any process. A link is followed, so that
// the file behind it is replaced and the link stays.
static wf_status resolve_target(const char *path, char target[WF_PATH_BYTES]) {
    if (!path || !*path) return error_set(WF_ERROR_VALUE, "the path is empty");
    if (path[0] != '/') {
        if (!getcwd(target, WF_PATH_BYTES - 1)) return io_system_error("no current directory");
        memcpy(target + strlen(target), "/", 2);
    }
    TRY(replace_name(target, path));
    for (int links = 0; links < MAX_LINKS; links++) {
        char link[WF_PATH_BYTES];
        ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0) return WF_OK;
        link[length] = '\0';
        TRY(replace_name(target, link));
    }
    return error_set(WF_ERROR_IO, "too many levels of symbolic links");
}

// A rename would replace a device or a read-only file as readily as anything else.
static wf_status check_target(const char *path, mode_t *mode) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return errno == ENOENT ? WF_OK : io_system_error("cannot write the file");
    if (S_ISDIR(facts.st_mode)) return error_set(WF_ERROR_IO, "it is a directory, not a file");
    if (!S_ISREG(facts.st_mode))
        return error_set(WF_ERROR_IO, "it is a pipe or a device, not a regular file");
    if (access(path, W_OK) != 0) return io_system_error("cannot write the file");
    // The new contents are never open to more people than the old.
    *mode = (facts.st_mode & 0666) | 0600;
    return WF_OK;
}

static wf_status create_temporary(const char *path, wf_draft *draft) {
    static atomic_uint serial;
    mode_t mode = 0666;
    memset(draft, 0, sizeof *draft);
    TRY(resolve_target(path, draft->path));
    TRY(check_target(path, &mode));
    for (int tries = 0; tries < MAX_NAME_TRIES; tries++) {
        char name[64];
        snprintf(name, sizeof name, ".weft-%jx-%x-%x.tmp", (uintmax_t)time(NULL),
                 (unsigned)getpid(), atomic_fetch_add(&serial, 1));
        memcpy(draft->temporary_path, draft->path, WF_PATH_BYTES);
        TRY(replace_name(draft->temporary_path, name));
        int descriptor = open(draft->temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor >= 0) {
            close(descriptor);
            return WF_OK;
        }
        if (errno != EEXIST) break;
    }
    return io_system_error("cannot create a file in that directory");
}

wf_status io_draft_create(const char *path, wf_draft *draft) {
    wf_status status = create_temporary(path, draft);
    // The name is not ours to discard.
    if (status != WF_OK) draft->temporary_path[0] = '\0';
    return io_report_save(path, status);
}

// The data must be on the disk before the rename is, or a power cut could leave neither file.
static wf_status replace_target(const wf_draft *draft) {
    int descriptor = open(draft->temporary_path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return io_system_error("cannot open the draft");
    struct stat old;
    if (stat(draft->path, &old) == 0) {
        // Only root may keep the owner, and some file systems have no permissions at all.
        if (fchown(descriptor, old.st_uid, old.st_gid) != 0)
            (void)!fchown(descriptor, (uid_t)-1, old.st_gid);
        (void)fchmod(descriptor, old.st_mode & 0777);
    }
    wf_status status = fsync(descriptor) == 0 ? WF_OK : io_system_error("cannot write the file");
    close(descriptor);
    TRY(status);
    if (rename(draft->temporary_path, draft->path) == 0) return WF_OK;
    return io_system_error("cannot replace the file");
}

wf_status io_draft_finish(const wf_draft *draft, wf_status status) {
    if (status == WF_OK) status = io_report_save(draft->path, replace_target(draft));
    if (status != WF_OK) wf_draft_discard(draft);
    return status;
}

wf_status wf_draft_commit(const wf_draft *draft) {
    if (!draft) return wf_fail(WF_ERROR_VALUE, "save: the draft is NULL");
    return io_draft_finish(draft, WF_OK);
}

void wf_draft_discard(const wf_draft *draft) {
    if (draft) unlink(draft->temporary_path);
}

// ---- Writing ----

static wf_status writer_failure(const struct io_writer *writer) {
    return io_report_save(writer->draft->path, io_system_error("cannot write the file"));
}

wf_status io_writer_open(const wf_draft *draft, uint64_t position, struct io_writer *writer) {
    int descriptor = open(draft->temporary_path, O_WRONLY | O_CLOEXEC);
    *writer = (struct io_writer){draft, descriptor, position};
    return descriptor >= 0 ? WF_OK : writer_failure(writer);
}

wf_status io_writer_close(struct io_writer *writer, wf_status status) {
    // A network file system reports a full disk as late as this.
    if (writer->descriptor >= 0 && close(writer->descriptor) != 0 && status == WF_OK)
        return writer_failure(writer);
    return status;
}

wf_status io_write(struct io_writer *writer, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        ssize_t count = pwrite(writer->descriptor, (const char *)data + done, bytes - done,
                               (off_t)(writer->position + done));
        if (count < 0 && errno != EINTR) return writer_failure(writer);
        if (count > 0) done += (size_t)count;
    }
    writer->position += bytes;
    return WF_OK;
}

static wf_status write_pieces(struct io_writer *writer, wf_download *download, uint64_t bytes) {
    void *piece = mem_alloc(MIN(bytes, IO_PIECE_BYTES));
    wf_status status = io_report_save(writer->draft->path, piece ? WF_OK : WF_ERROR_MEMORY);
    for (uint64_t done = 0; status == WF_OK && done < bytes; done += IO_PIECE_BYTES) {
        size_t length = MIN(bytes - done, IO_PIECE_BYTES);
        status = wf_download_read(download, piece, length);
        if (status == WF_OK) status = io_write(writer, piece, length);
    }
    mem_free(piece);
    return status;
}

wf_status io_write_array(struct io_writer *writer, wf_array x) {
    wf_download *download;
    TRY(wf_download_begin(x, &download));
    wf_status status =
        write_pieces(writer, download, (uint64_t)wf_size(x) * wf_dtype_size(wf_dtype_of(x)));
    wf_download_end(download);
    return status;
}

wf_status io_check_array(wf_array x) {
    TRY(wf_take_error());
    return wf_check(x);
}
