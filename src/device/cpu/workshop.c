#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT: for ST_NOEXEC and nftw
#endif

#include "device/cpu/workshop.h"

#include "base/error.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

const char WORKSHOP_SOURCE[] = "kernel.c", WORKSHOP_LIBRARY[] = "kernel.so";
static const char LOG[] = "log";

// Where compilers leave files of their own. Each becomes the workshop.
static const char *const FOLDER_VARIABLES[] = {
    "TMPDIR=", "ZIG_GLOBAL_CACHE_DIR=", "ZIG_LOCAL_CACHE_DIR="};

extern char **environ; // NOLINT: not every system declares it

#ifndef ST_NOEXEC
#define ST_NOEXEC 0
#endif

enum {
    MAX_OPEN_FOLDERS = 4
};

// ---- The folder ----

// Whether no other user could move a folder of ours out of it, or out of any above it.
static bool is_safe_parent(char *path) {
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        struct stat status;
        *end = '\0';
        if (stat(*path ? path : "/", &status) != 0) return false;
        bool others_write = status.st_mode & (S_IWGRP | S_IWOTH) && !(status.st_mode & S_ISVTX);
        // In a user namespace, the system's folders have the owner of the root.
        struct stat root;
        bool is_trusted = status.st_uid == geteuid() || status.st_uid == 0 ||
                          (stat("/", &root) == 0 && status.st_uid == root.st_uid);
        if (others_write || !is_trusted) return false;
    }
    return true;
}

// The count keeps a path from ever repeating, which dlopen would take for the same library.
static bool open_in(const char *parent, struct workshop *shop) {
    static atomic_uint count;
    char path[PATH_MAX];
    struct statvfs volume;
    if (!parent || !realpath(parent, path) || statvfs(path, &volume) != 0 ||
        volume.f_flag & ST_NOEXEC)
        return false;
    int length = snprintf(shop->folder, sizeof shop->folder, "%s/weft-%u-XXXXXX", path, count++);
    return length < (int)sizeof shop->folder && is_safe_parent(path) && mkdtemp(shop->folder);
}

wf_status workshop_open(struct workshop *shop) {
    const char *parents[] = {getenv("TMPDIR"), "/tmp", getenv("XDG_RUNTIME_DIR"), "/var/tmp",
                             getenv("HOME")};
    for (size_t i = 0; i < COUNT_OF(parents); i++)
        if (open_in(parents[i], shop)) return WF_OK;
    return error_set(WF_ERROR_IO, "there is no folder to load compiled code from; set TMPDIR to "
                                  "one that allows programs, and that no other user controls");
}

static int remove_item(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

void workshop_close(const struct workshop *shop) {
    nftw(shop->folder, remove_item, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

// ---- Files ----

struct workshop_path workshop_path(const struct workshop *shop, const char *file) {
    struct workshop_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", shop->folder, file);
    return path;
}

wf_status workshop_write(const struct workshop *shop, const char *file, const char *bytes,
                         size_t length) {
    struct workshop_path path = workshop_path(shop, file);
    FILE *stream = fopen(path.text, "wxe");
    bool was_written = stream && fwrite(bytes, 1, length, stream) == length;
    if (stream && fclose(stream) != 0) was_written = false;
    if (was_written) return WF_OK;
    return error_set(WF_ERROR_IO, "cannot write %s: %s", path.text, strerror(errno));
}

wf_status workshop_read(const struct workshop *shop, const char *file, struct text *contents) {
    struct workshop_path path = workshop_path(shop, file);
    FILE *stream = fopen(path.text, "re");
    if (!stream) return error_set(WF_ERROR_IO, "cannot read %s: %s", path.text, strerror(errno));
    char piece[4096];
    for (size_t length; (length = fread(piece, 1, sizeof piece, stream));)
        text_append_bytes(contents, piece, length);
    bool has_failed = ferror(stream);
    fclose(stream);
    return has_failed ? error_set(WF_ERROR_IO, "cannot read %s", path.text) : text_status(contents);
}

// ---- Programs ----

// In a group of its own, so that Ctrl-C is the host's alone, and with the usual signals.
static int spawn(pid_t *child, char *const *words, char *const *variables, const char *log) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t settings;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&settings);
    posix_spawnattr_setsigmask(&settings, &none);
    posix_spawnattr_setsigdefault(&settings, &all);
    posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                            POSIX_SPAWN_SETPGROUP);
    int error = posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
    if (!error) error = posix_spawn_file_actions_addopen(&files, 1, log, O_WRONLY | O_CREAT, 0600);
    if (!error) error = posix_spawn_file_actions_adddup2(&files, 1, 2);
    if (!error) error = posix_spawn(child, words[0], &files, &settings, words, variables);
    posix_spawnattr_destroy(&settings);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

// A host that ignores SIGCHLD, or reaps every child, leaves no status. The output then tells.
static wf_status await_exit(const struct workshop *shop, const char *program, pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    if (status == 0 && access(workshop_path(shop, WORKSHOP_LIBRARY).text, R_OK) == 0) return WF_OK;
    struct text log = {0};
    (void)workshop_read(shop, LOG, &log);
    error_record(WF_ERROR_COMPILE, "%s failed: %.600s", program,
                 log.length ? text_string(&log) : "it gave no reason");
    text_free(&log);
    return WF_ERROR_COMPILE;
}

static bool is_passed_on(const char *variable) {
    for (size_t i = 0; i < COUNT_OF(FOLDER_VARIABLES); i++)
        if (strncmp(variable, FOLDER_VARIABLES[i], strlen(FOLDER_VARIABLES[i])) == 0) return false;
    return strncmp(variable, "LD_PRELOAD=", 11) != 0;
}

wf_status workshop_run(const struct workshop *shop, const char *const *words) {
    struct workshop_path source = workshop_path(shop, WORKSHOP_SOURCE),
                         library = workshop_path(shop, WORKSHOP_LIBRARY),
                         folders[COUNT_OF(FOLDER_VARIABLES)];
    size_t word_count = 0, variable_count = 0;
    while (words[word_count]) word_count++;
    while (environ && environ[variable_count]) variable_count++;
    const char **lists = (const char **)mem_zeroed(
        word_count + variable_count + COUNT_OF(folders) + 2, sizeof *lists);
    if (!lists) return WF_ERROR_MEMORY;
    for (size_t i = 0; i < word_count; i++)
        lists[i] = words[i] == WORKSHOP_SOURCE    ? source.text
                   : words[i] == WORKSHOP_LIBRARY ? library.text
                                                  : words[i];
    const char **variables = lists + word_count + 1, **next = variables;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        snprintf(folders[i].text, sizeof folders[i].text, "%s%s", FOLDER_VARIABLES[i],
                 shop->folder);
        *next++ = folders[i].text;
    }
    for (size_t i = 0; i < variable_count; i++)
        if (is_passed_on(environ[i])) *next++ = environ[i];
    pid_t child;
    int error = spawn(&child, (char *const *)lists, (char *const *)variables,
                      workshop_path(shop, LOG).text);
    mem_free((void *)lists);
    if (error) return error_set(WF_ERROR_COMPILE, "cannot run %s: %s", words[0], strerror(error));
    return await_exit(shop, words[0], child);
}
