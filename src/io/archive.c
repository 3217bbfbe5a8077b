#include "io/archive.h"

#include "base/memory.h"
#include "base/shape.h"
#include "io/draft.h"

#include <string.h>

static wf_status read_format_index(wf_archive *archive, bool is_shard) {
    struct io_format format;
    TRY(io_identify(&archive->file, &format));
    if (format.kind == IO_SAFETENSORS) return safetensors_read_index(archive);
    if (format.kind == IO_ZIP && !is_shard) return npz_read_index(archive);
    if (format.kind == IO_JSON && !is_shard) return shards_read_index(archive);
    return error_set(WF_ERROR_FORMAT, "%s a safetensors file%s%s",
                     is_shard ? "not" : "neither a .npz nor",
                     format.name ? ": it seems to be " : "", format.name ? format.name : "");
}

static wf_status read_index(wf_archive *archive, bool is_shard) {
    TRY(read_format_index(archive, is_shard));
    for (size_t i = 0; i < archive->count; i++) {
        struct archive_entry *entry = &archive->entries[i];
        if (wf_archive_has(archive, entry->name))
            return error_set(WF_ERROR_FORMAT, "two arrays are named '%s'", entry->name);
        TRY(map_put(&archive->entries_by_name, entry->name, strlen(entry->name), entry));
    }
    return WF_OK;
}

wf_status archive_open(const char *path, bool is_shard, wf_archive **result) {
    if (!result) return error_set(WF_ERROR_VALUE, "the result pointer is NULL");
    wf_archive *archive = *result = mem_zeroed(1, sizeof *archive);
    if (!archive) return WF_ERROR_MEMORY;
    TRY(io_source_open(path, &archive->file));
    archive->path = arena_format(&archive->arena, "%s", path);
    return archive->path ? read_index(archive, is_shard) : WF_ERROR_MEMORY;
}

wf_status wf_archive_open(const char *path, wf_archive **archive) {
    wf_status status = archive_open(path, false, archive);
    if (status == WF_OK) return WF_OK;
    if (archive) {
        wf_archive_close(*archive);
        *archive = NULL;
    }
    return wf_fail(status, LOAD_FAILURE(path));
}

static void close_shard(void *shard) {
    wf_archive_close(shard);
}

void wf_archive_close(wf_archive *archive) {
    if (!archive) return;
    map_clear(&archive->shards, close_shard);
    npz_close(archive);
    io_source_close(&archive->file);
    map_clear(&archive->entries_by_name, NULL);
    map_clear(&archive->metadata, NULL);
    arena_free(&archive->arena);
    mem_free(archive);
}

size_t wf_archive_count(const wf_archive *archive) {
    return archive ? archive->count : 0;
}

const char *wf_archive_name(const wf_archive *archive, size_t index) {
    return index < wf_archive_count(archive) ? archive->entries[index].name : NULL;
}

bool wf_archive_has(const wf_archive *archive, const char *name) {
    return archive && name && map_get(&archive->entries_by_name, name, strlen(name));
}

// Every shard repeats the model's metadata.
static const wf_archive *metadata_holder(const wf_archive *archive) {
    return archive && archive->count && archive->entries[0].shard ? archive->entries[0].shard
                                                                  : archive;
}

const char *wf_archive_metadata_key(const wf_archive *archive, size_t index) {
    archive = metadata_holder(archive);
    return archive && index < archive->metadata_count ? archive->metadata_keys[index] : NULL;
}

const char *wf_archive_metadata(const wf_archive *archive, const char *key) {
    archive = metadata_holder(archive);
    return archive && key ? map_get(&archive->metadata, key, strlen(key)) : NULL;
}

static wf_status read_entry(wf_archive *archive, const char *name, struct io_header *header,
                            wf_array *array) {
    if (!archive || !name) return error_set(WF_ERROR_VALUE, "load: the archive or name is NULL");
    const struct archive_entry *entry = map_get(&archive->entries_by_name, name, strlen(name));
    if (!entry)
        return error_set(WF_ERROR_VALUE, "load '%s': none of its %zu arrays is named '%s'",
                         archive->path, archive->count, name);
    if (entry->shard) archive = entry->shard;
    wf_status status = archive->zip ? npz_read_entry(archive, entry, header, array)
                                    : safetensors_read_entry(archive, entry, header, array);
    if (status == WF_OK) return WF_OK;
    return error_set(status, "load '%s' from '%s': %s", name, archive->path, error_message());
}

wf_array wf_archive_load(wf_archive *archive, const char *name) {
    struct io_header header;
    wf_array array;
    wf_status status = read_entry(archive, name, &header, &array);
    return status == WF_OK ? array : wf_error_array(status, "%s", error_message());
}

wf_status wf_archive_header(wf_archive *archive, const char *name, wf_dtype *dtype,
                            wf_shape *shape) {
    struct io_header header;
    wf_status status = read_entry(archive, name, &header, NULL);
    if (status != WF_OK) return wf_fail(status, "%s", error_message());
    if (dtype) *dtype = header.dtype;
    if (shape) *shape = header.shape;
    return WF_OK;
}

static wf_status check_entry(const wf_named_array *entry, struct map *seen) {
    if (!entry->name) return error_set(WF_ERROR_VALUE, "a name is NULL");
    size_t length = strlen(entry->name);
    if (map_get(seen, entry->name, length))
        return error_set(WF_ERROR_VALUE, "two arrays are named '%s'", entry->name);
    wf_shape shape = wf_shape_of(entry->array);
    uint64_t bytes;
    TRY(shape_bytes(&shape, wf_dtype_size(wf_dtype_of(entry->array)), &bytes));
    return map_put(seen, entry->name, length, seen);
}

wf_status archive_check_arrays(const char *path, const wf_named_array *arrays, size_t count) {
    wf_status status = wf_take_error();
    if (status == WF_OK && count && !arrays)
        status = io_report_save(path, error_set(WF_ERROR_VALUE, "the list of arrays is NULL"));
    struct map seen = {0};
    for (size_t i = 0; status == WF_OK && i < count; i++) {
        status = wf_check(arrays[i].array);
        if (status == WF_OK) status = io_report_save(path, check_entry(&arrays[i], &seen));
    }
    map_clear(&seen, NULL);
    return status;
}
