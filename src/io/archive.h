// What the formats with named arrays have in common.
#ifndef WEFT_IO_ARCHIVE_H
#define WEFT_IO_ARCHIVE_H

#include "base/map.h"
#include "io/source.h"

#include <weft/io.h>

struct archive_entry {
    const char *name;
    uint64_t position; // the offset of a tensor's data, or the index of a zip entry
    // For safetensors, which describes every array up front:
    uint64_t bytes;
    struct io_header header;
    const char *unknown_dtype;
    wf_archive *shard; // that holds it, if the archive is an index
};

struct wf_archive {
    const char *path;
    struct io_source file;
    struct arena arena;
    struct archive_entry *entries;
    size_t count;
    struct map entries_by_name;
    const char **metadata_keys;
    size_t metadata_count;
    struct map metadata;
    struct zip *zip;   // NULL for safetensors
    struct map shards; // by file name
};

// Records a failure without reporting it, and may leave an archive to close.
wf_status archive_open(const char *path, bool is_shard, wf_archive **result);

// Each fills `entries` and `count`.
wf_status npz_read_index(wf_archive *archive);
wf_status safetensors_read_index(wf_archive *archive);
wf_status shards_read_index(wf_archive *archive);

// Each reads an entry's header and, unless `array` is NULL, its elements as io_read_array does.
wf_status npz_read_entry(wf_archive *archive, const struct archive_entry *entry,
                         struct io_header *header, wf_array *array);
wf_status safetensors_read_entry(wf_archive *archive, const struct archive_entry *entry,
                                 struct io_header *header, wf_array *array);

void npz_close(wf_archive *archive);

// How a save starts: checks the names and the arrays, and reports a failure.
wf_status archive_check_arrays(const char *path, const wf_named_array *arrays, size_t count);

#endif
