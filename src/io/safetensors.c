// safetensors: a 64-bit length, that much JSON describing the tensors, and then their data.
#include "base/dtype.h"
#include "base/memory.h"
#include "base/shape.h"
#include "io/archive.h"
#include "io/draft.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define METADATA_KEY "__metadata__"
#define LONG_ZERO "\xC0\x80" // U+0000 in a C string

enum {
    LENGTH_BYTES = 8,
    // Parsed JSON takes up to 300 bytes a value, so together these bound the host memory.
    MAX_HEADER_BYTES = 16 << 20,
    MAX_HEADER_VALUES = 1 << 19,
};

static wf_status check_header_length(uint64_t length) {
    if (length <= MAX_HEADER_BYTES) return WF_OK;
    return error_set(WF_ERROR_LIMIT, "the header has %" PRIu64 " bytes; the limit is %d", length,
                     MAX_HEADER_BYTES);
}

static wf_status check_header_values(const char *text, size_t length) {
    size_t values = 0;
    bool is_in_string = false;
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"') is_in_string = !is_in_string;
        if (text[i] == '\\')
            i++;
        else if (!is_in_string)
            values += text[i] == '{' || text[i] == '[' || text[i] == ',';
    }
    if (values <= MAX_HEADER_VALUES) return WF_OK;
    return error_set(WF_ERROR_LIMIT, "the header has %zu values; the limit is %d", values,
                     MAX_HEADER_VALUES);
}

// ---- Reading ----

static wf_status read_json(struct io_source *file, uint64_t length, json_t **root) {
    if (length > file->size - file->position)
        return error_set(WF_ERROR_FORMAT, "the file is truncated: it ends inside its header");
    TRY(check_header_length(length));
    char *text = mem_alloc(length);
    if (!text) return WF_ERROR_MEMORY;
    wf_status status = io_source_read(file, text, length, "header");
    if (status == WF_OK) status = check_header_values(text, length);
    json_error_t error;
    if (status == WF_OK)
        *root = json_loadb(text, length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    mem_free(text);
    TRY(status);
    if (json_is_object(*root)) return WF_OK;
    return error_set(WF_ERROR_FORMAT, "the header is damaged: %s",
                     *root ? "it is not a JSON object" : error.text);
}

static const char *copy_string(wf_archive *archive, const char *string) {
    return arena_copy(&archive->arena, string, strlen(string) + 1);
}

static const char *copy_metadata_value(wf_archive *archive, const json_t *value) {
    const char *text = json_string_value(value);
    size_t length = json_string_length(value), zeros = 0;
    for (size_t i = 0; i < length; i++) zeros += !text[i];
    char *copy = arena_alloc(&archive->arena, length + zeros + 1), *end = copy;
    if (!copy) return NULL;
    for (size_t i = 0; i < length; i++) {
        if (text[i])
            *end++ = text[i];
        else
            end = stpcpy(end, LONG_ZERO);
    }
    *end = '\0';
    return copy;
}

static wf_status read_metadata(wf_archive *archive, json_t *metadata) {
    if (json_is_null(metadata)) return WF_OK;
    if (!json_is_object(metadata))
        return error_set(WF_ERROR_FORMAT, "the header is damaged: its metadata is not an object");
    archive->metadata_keys =
        arena_alloc(&archive->arena, json_object_size(metadata) * sizeof(char *));
    if (!archive->metadata_keys) return WF_ERROR_MEMORY;
    const char *key;
    json_t *value;
    json_object_foreach (metadata, key, value) {
        if (!json_is_string(value))
            return error_set(WF_ERROR_FORMAT, "the metadata '%s' is not a string", key);
        const char *kept_key = copy_string(archive, key);
        const char *kept_value = copy_metadata_value(archive, value);
        if (!kept_key || !kept_value) return WF_ERROR_MEMORY;
        TRY(map_put(&archive->metadata, key, strlen(key), (void *)kept_value));
        archive->metadata_keys[archive->metadata_count++] = kept_key;
    }
    return WF_OK;
}

static wf_status read_shape(const json_t *sizes, wf_shape *shape) {
    if (!json_is_array(sizes)) return error_set(WF_ERROR_FORMAT, "its shape is not a list");
    if (json_array_size(sizes) > WF_MAX_RANK)
        return error_set(WF_ERROR_LIMIT, "it has more than %d axes", WF_MAX_RANK);
    shape->rank = (int)json_array_size(sizes);
    for (int axis = 0; axis < shape->rank; axis++) {
        const json_t *size = json_array_get(sizes, (size_t)axis);
        if (!json_is_integer(size)) return error_set(WF_ERROR_FORMAT, "a size is not an integer");
        shape->dims[axis] = json_integer_value(size);
    }
    return WF_OK;
}

static wf_status read_tensor(wf_archive *archive, json_t *tensor, struct archive_entry *entry) {
    const char *type_name;
    json_t *sizes;
    json_int_t begin, end;
    json_error_t error;
    if (json_unpack_ex(tensor, &error, 0, "{s:s, s:o, s:[II!]}", "dtype", &type_name, "shape",
                       &sizes, "data_offsets", &begin, &end) != 0)
        return error_set(WF_ERROR_FORMAT, "%s", error.text);
    if (begin < 0 || end < begin) return error_set(WF_ERROR_FORMAT, "its offsets are out of order");
    entry->position = archive->file.position + (uint64_t)begin;
    entry->bytes = (uint64_t)(end - begin);
    struct io_header *header = &entry->header;
    TRY(read_shape(sizes, &header->shape));

    while (header->dtype < WF_DTYPE_COUNT &&
           strcmp(type_name, dtype_table[header->dtype].safetensors_name) != 0)
        header->dtype++;
    if (header->dtype == WF_DTYPE_COUNT) {
        entry->unknown_dtype = copy_string(archive, type_name);
        return entry->unknown_dtype ? WF_OK : WF_ERROR_MEMORY;
    }
    uint64_t needed;
    TRY(shape_bytes(&header->shape, wf_dtype_size(header->dtype), &needed));
    if (needed == entry->bytes) return WF_OK;
    return error_set(WF_ERROR_FORMAT, "%s of shape %s needs %" PRIu64 " bytes, and it has %" PRIu64,
                     type_name, shape_text(&header->shape).text, needed, entry->bytes);
}

static int compare_places(const void *first, const void *second) {
    const struct archive_entry *a = first, *b = second;
    if (a->position != b->position) return a->position < b->position ? -1 : 1;
    if (a->bytes != b->bytes) return a->bytes < b->bytes ? -1 : 1;
    return strcmp(a->name, b->name);
}

// The format demands that the tensors fill the rest of the file exactly.
static wf_status check_places(wf_archive *archive) {
    qsort(archive->entries, archive->count, sizeof *archive->entries, compare_places);
    uint64_t end = archive->file.position, size = archive->file.size;
    for (size_t i = 0; i < archive->count; i++) {
        const struct archive_entry *entry = &archive->entries[i];
        if (entry->position != end)
            return error_set(WF_ERROR_FORMAT, "the header is damaged: tensor '%s' %s", entry->name,
                             entry->position < end ? "overlaps another" : "leaves a gap");
        end += entry->bytes;
    }
    if (end == size) return WF_OK;
    return error_set(WF_ERROR_FORMAT, "the file is %s: it has %" PRIu64 " bytes, and not %" PRIu64,
                     end > size ? "truncated" : "longer than its header says", size, end);
}

static wf_status read_tensors(wf_archive *archive, json_t *root) {
    // Counting only what looks like a tensor keeps a header of junk from claiming much memory.
    const char *name;
    json_t *value;
    size_t room = 1;
    json_object_foreach (root, name, value) room += json_object_size(value) >= 3;
    archive->entries = arena_alloc(&archive->arena, room * sizeof *archive->entries);
    if (!archive->entries) return WF_ERROR_MEMORY;
    json_object_foreach (root, name, value) {
        if (strcmp(name, METADATA_KEY) == 0) {
            TRY(read_metadata(archive, value));
            continue;
        }
        struct archive_entry *entry = &archive->entries[archive->count++];
        entry->name = copy_string(archive, name);
        wf_status status = entry->name ? read_tensor(archive, value, entry) : WF_ERROR_MEMORY;
        if (status != WF_OK) return error_set(status, "tensor '%s': %s", name, error_message());
    }
    return check_places(archive);
}

wf_status safetensors_read_index(wf_archive *archive) {
    uint64_t length;
    TRY(io_source_read(&archive->file, &length, LENGTH_BYTES, "header"));
    json_t *root = NULL;
    wf_status status = read_json(&archive->file, length, &root);
    if (status == WF_OK) status = read_tensors(archive, root);
    json_decref(root);
    return status;
}

wf_status safetensors_read_entry(wf_archive *archive, const struct archive_entry *entry,
                                 struct io_header *header, wf_array *array) {
    if (entry->unknown_dtype)
        return error_set(WF_ERROR_DTYPE, "its dtype is %s, which Weft does not read",
                         entry->unknown_dtype);
    *header = entry->header;
    archive->file.position = entry->position;
    return array ? io_read_array(&archive->file, header, array) : WF_OK;
}

// ---- Reading shards: a JSON index names, for each tensor, a file beside it ----

static wf_status find_shard(wf_archive *index, const char *name, wf_archive **shard) {
    if (!name || strchr(name, '/'))
        return error_set(WF_ERROR_FORMAT, "its shard is not the name of a file beside the index");
    *shard = map_get(&index->shards, name, strlen(name));
    if (*shard) return WF_OK;
    const char *slash = strrchr(index->path, '/');
    int folder_bytes = slash ? (int)(slash + 1 - index->path) : 0;
    const char *path = arena_format(&index->arena, "%.*s%s", folder_bytes, index->path, name);
    wf_status status = path ? archive_open(path, true, shard) : WF_ERROR_MEMORY;
    if (status == WF_OK) status = map_put(&index->shards, name, strlen(name), *shard);
    if (status == WF_OK) return WF_OK;
    wf_archive_close(*shard);
    return error_set(status, "shard '%s': %s", name, error_message());
}

static wf_status add_from_shard(wf_archive *index, const char *name, const char *shard_name) {
    wf_archive *shard;
    TRY(find_shard(index, shard_name, &shard));
    const struct archive_entry *entry = map_get(&shard->entries_by_name, name, strlen(name));
    if (!entry) return error_set(WF_ERROR_FORMAT, "it is not in its shard '%s'", shard_name);
    index->entries[index->count] = *entry;
    index->entries[index->count++].shard = shard;
    return WF_OK;
}

static wf_status read_weight_map(wf_archive *index, json_t *places) {
    if (!json_is_object(places))
        return error_set(WF_ERROR_FORMAT,
                         "it is JSON, but no index of shards: it has no weight_map");
    index->entries = arena_alloc(&index->arena, json_object_size(places) * sizeof *index->entries);
    if (!index->entries) return WF_ERROR_MEMORY;
    const char *name;
    json_t *place;
    json_object_foreach (places, name, place) {
        wf_status status = add_from_shard(index, name, json_string_value(place));
        if (status != WF_OK) return error_set(status, "tensor '%s': %s", name, error_message());
    }
    return WF_OK;
}

wf_status shards_read_index(wf_archive *archive) {
    json_t *root = NULL;
    wf_status status = read_json(&archive->file, archive->file.size, &root);
    if (status == WF_OK) status = read_weight_map(archive, json_object_get(root, "weight_map"));
    json_decref(root);
    return status;
}

// ---- Writing ----

// Jansson does not say which of the two it was.
static wf_status set_failure(const char *what) {
    return error_set(WF_ERROR_VALUE, "%s is not UTF-8, or the host is out of memory", what);
}

static wf_status set_metadata(json_t *object, const char *key, const char *text) {
    char *plain = mem_alloc(strlen(text) + 1);
    if (!plain) return WF_ERROR_MEMORY;
    size_t length = 0;
    while (*text) {
        bool is_zero = strncmp(text, LONG_ZERO, 2) == 0;
        plain[length++] = (char)(is_zero ? 0 : *text);
        text += 1 + is_zero;
    }
    json_t *value = json_stringn(plain, length);
    mem_free(plain);
    return json_object_set_new(object, key, value) == 0 ? WF_OK : set_failure("the metadata");
}

static wf_status describe_metadata(json_t *root, const wf_metadata *metadata, size_t count) {
    if (count == 0) return WF_OK;
    json_t *object = json_object();
    if (json_object_set_new(root, METADATA_KEY, object) != 0) return set_failure("the metadata");
    for (size_t i = 0; i < count; i++) {
        if (!metadata || !metadata[i].key || !metadata[i].value)
            return error_set(WF_ERROR_VALUE, "a metadata key or value is NULL");
        if (json_object_get(object, metadata[i].key))
            return error_set(WF_ERROR_VALUE, "the metadata key '%s' appears twice",
                             metadata[i].key);
        TRY(set_metadata(object, metadata[i].key, metadata[i].value));
    }
    return WF_OK;
}

static wf_status describe_tensor(json_t *root, const wf_named_array *named, json_int_t *end) {
    if (strcmp(named->name, METADATA_KEY) == 0)
        return error_set(WF_ERROR_VALUE, "the format reserves the name " METADATA_KEY);
    wf_dtype dtype = wf_dtype_of(named->array);
    wf_shape shape = wf_shape_of(named->array);
    json_int_t begin = *end;
    if (__builtin_add_overflow(begin, shape_count(&shape) * (int64_t)dtype_size(dtype), end))
        return error_set(WF_ERROR_LIMIT, "the arrays need more than 2^63 bytes");
    json_t *sizes = json_array();
    int failed = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        failed |= json_array_append_new(sizes, json_integer(shape.dims[axis]));
    json_t *tensor = json_pack("{s:s, s:o, s:[II]}", "dtype", dtype_table[dtype].safetensors_name,
                               "shape", sizes, "data_offsets", begin, *end);
    failed |= json_object_set_new(root, named->name, tensor);
    return failed ? set_failure("a name") : WF_OK;
}

// Wide elements go first, so that every tensor is aligned for readers that map the file.
static const wf_named_array **order_by_width(const wf_named_array *arrays, size_t count) {
    const wf_named_array **order = mem_zeroed(count, sizeof(void *));
    for (size_t width = 8, placed = 0; order && width > 0; width /= 2)
        for (size_t i = 0; i < count; i++)
            if (wf_dtype_size(wf_dtype_of(arrays[i].array)) == width) order[placed++] = &arrays[i];
    return order;
}

// The length and the JSON, padded with spaces so that the data is aligned.
struct header_bytes {
    char *data;
    size_t size;
};

static wf_status print_header(const json_t *root, struct header_bytes *header) {
    size_t printed = json_dumpb(root, NULL, 0, JSON_COMPACT);
    uint64_t length = (uint64_t)ceil_div((int64_t)printed, LENGTH_BYTES) * LENGTH_BYTES;
    TRY(check_header_length(length));
    header->size = LENGTH_BYTES + length;
    header->data = mem_alloc(header->size);
    if (!header->data) return WF_ERROR_MEMORY;
    char *text = header->data + LENGTH_BYTES;
    memcpy(header->data, &length, LENGTH_BYTES);
    memset(text, ' ', length);
    if (printed == 0 || json_dumpb(root, text, printed, JSON_COMPACT) != printed)
        return error_set(WF_ERROR_MEMORY, "out of host memory for the header");
    return check_header_values(text, length);
}

static wf_status make_header(const wf_named_array *const *order, size_t count,
                             const wf_metadata *metadata, size_t metadata_count,
                             struct header_bytes *header) {
    json_t *root = json_object();
    json_int_t end = 0;
    wf_status status = describe_metadata(root, metadata, metadata_count);
    for (size_t i = 0; status == WF_OK && i < count; i++)
        status = describe_tensor(root, order[i], &end);
    if (status == WF_OK) status = print_header(root, header);
    json_decref(root);
    return status;
}

static wf_status write_file(const char *path, const struct header_bytes *header,
                            const wf_named_array *const *order, size_t count) {
    wf_draft draft;
    TRY(io_draft_create(path, &draft));
    struct io_writer writer;
    wf_status status = io_writer_open(&draft, 0, &writer);
    if (status == WF_OK) status = io_write(&writer, header->data, header->size);
    for (size_t i = 0; status == WF_OK && i < count; i++)
        status = io_write_array(&writer, order[i]->array);
    return io_draft_finish(&draft, io_writer_close(&writer, status));
}

wf_status wf_save_safetensors(const char *path, const wf_named_array *arrays, size_t count,
                              const wf_metadata *metadata, size_t metadata_count) {
    TRY(archive_check_arrays(path, arrays, count));
    struct header_bytes header = {0};
    const wf_named_array **order = order_by_width(arrays, count);
    wf_status status =
        io_report_save(path, order ? make_header(order, count, metadata, metadata_count, &header)
                                   : WF_ERROR_MEMORY);
    if (status == WF_OK) status = write_file(path, &header, order, count);
    mem_free(header.data);
    mem_free(order);
    return status;
}
