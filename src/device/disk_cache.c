// An entry is a file that holds a checksum, the whole key and the value, and is named by the key's
// hash. It appears by rename, so it is whole or absent. Entries are spread over sixteen folders,
// each with its share of the bound, so that eviction reads only a small one.
#include "device/disk_cache.h"

#include "base/memory.h"
#include "device/options.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FOLDER_COUNT = 16,
    DEFAULT_BOUND = 256 << 20,
    HASH_DIGITS = 32,
    NAME_BYTES = 80,
};

struct entry_header {
    uint64_t key_bytes;
    uint64_t checksum; // of the value
};

struct entry_name {
    char text[NAME_BYTES];
};

struct listed_entry {
    struct entry_name name;
    uint64_t bytes;
    time_t last_used;
};

static struct entry_name name_of(const struct text *key) {
    XXH128_hash_t hash = XXH3_128bits(text_string(key), key->length);
    struct entry_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return name;
}

static uint64_t folder_bound(void) {
    const char *setting = getenv("WEFT_CACHE_BYTES");
    uint64_t bound;
    if (!setting || !options_parse_number(setting, &bound)) bound = DEFAULT_BOUND;
    return bound / FOLDER_COUNT;
}

static bool find_folder(const struct entry_name *name, char path[PATH_MAX]) {
    static const char *const places[][2] = {
        {"WEFT_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/weft"}, {"HOME", "/.cache/weft"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *root = getenv(places[i][0]);
        if (root && !*root && i == 0) return false;
        if (root && *root)
            return snprintf(path, PATH_MAX, "%s%s/kernels-%c", root, places[i][1], name->text[0]) <
                   PATH_MAX;
    }
    return false;
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    mkdir(path, 0700);
}

// Entries are machine code, so a folder that anyone else could have written to is not used.
static int open_folder(const struct entry_name *name, bool create) {
    char path[PATH_MAX];
    if (!find_folder(name, path)) return -1;
    if (create) make_folders(path);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (folder < 0) return -1;
    if (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)))
        return folder;
    close(folder);
    return -1;
}

static bool read_entry(int file, const struct text *key, struct text *value) {
    struct stat status;
    struct entry_header header;
    size_t value_start = sizeof header + key->length;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size < value_start || (uint64_t)status.st_size > folder_bound())
        return false;
    size_t bytes = (size_t)status.st_size;
    char *contents = mem_alloc(bytes);
    bool is_sound = contents && read(file, contents, bytes) == (ssize_t)bytes;
    if (is_sound) {
        memcpy(&header, contents, sizeof header);
        is_sound = header.key_bytes == key->length &&
                   memcmp(contents + sizeof header, text_string(key), key->length) == 0 &&
                   header.checksum == XXH3_64bits(contents + value_start, bytes - value_start);
    }
    if (is_sound) text_append_bytes(value, contents + value_start, bytes - value_start);
    mem_free(contents);
    return is_sound && !value->failed;
}

bool disk_cache_get(const struct text *key, struct text *value) {
    struct entry_name name = name_of(key);
    int folder = open_folder(&name, false);
    if (folder < 0) return false;
    int file = openat(folder, name.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool is_hit = file >= 0 && read_entry(file, key, value);
    if (is_hit) futimens(file, NULL); // eviction goes by this time
    if (!is_hit) text_free(value);
    if (file >= 0) close(file);
    close(folder);
    return is_hit;
}

static int compare_age(const void *a, const void *b) {
    time_t first = ((const struct listed_entry *)a)->last_used;
    time_t second = ((const struct listed_entry *)b)->last_used;
    return (first > second) - (first < second);
}

// Removes the least recently used files, among them what a killed writer left, until `room` holds
// the rest. False if it could not list them all.
static bool evict(DIR *folder, uint64_t room) {
    struct listed_entry *entries = NULL;
    size_t count = 0, capacity = 0;
    uint64_t total = 0;
    const struct dirent *item;
    while ((item = readdir(folder))) {
        struct stat status;
        size_t length = strlen(item->d_name);
        if (strspn(item->d_name, "0123456789abcdef") != HASH_DIGITS || length >= NAME_BYTES ||
            fstatat(dirfd(folder), item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (!mem_reserve(&entries, &capacity, count + 1, sizeof *entries)) break;
        entries[count] = (struct listed_entry){{""}, (uint64_t)status.st_size, status.st_mtime};
        memcpy(entries[count].name.text, item->d_name, length);
        total += entries[count++].bytes;
    }
    if (total > room) qsort(entries, count, sizeof *entries, compare_age);
    for (size_t i = 0; i < count && total > room; i++) {
        unlinkat(dirfd(folder), entries[i].name.text, 0);
        total -= entries[i].bytes;
    }
    mem_free(entries);
    return !item;
}

static bool write_all(int file, const void *bytes, size_t length) {
    return write(file, bytes, length) == (ssize_t)length;
}

static void write_entry(int folder, const struct entry_name *name, const struct text *key,
                        const struct text *value) {
    static atomic_uint writes;
    char temporary[NAME_BYTES];
    snprintf(temporary, sizeof temporary, "%.32s.%ld.%u", name->text, (long)getpid(), writes++);
    int file = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return;
    struct entry_header header = {key->length, XXH3_64bits(text_string(value), value->length)};
    bool was_written = write_all(file, &header, sizeof header) &&
                       write_all(file, text_string(key), key->length) &&
                       write_all(file, text_string(value), value->length);
    if (close(file) != 0 || !was_written || renameat(folder, temporary, folder, name->text) != 0)
        unlinkat(folder, temporary, 0);
}

void disk_cache_put(const struct text *key, const struct text *value) {
    struct entry_name name = name_of(key);
    uint64_t bytes = sizeof(struct entry_header) + key->length + value->length;
    uint64_t bound = folder_bound();
    int descriptor = bytes <= bound ? open_folder(&name, true) : -1;
    if (descriptor < 0) return;
    DIR *folder = fdopendir(descriptor);
    if (!folder) {
        close(descriptor);
        return;
    }
    if (evict(folder, bound - bytes)) write_entry(descriptor, &name, key, value);
    closedir(folder);
}
