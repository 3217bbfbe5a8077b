// .npz: a zip archive of .npy files.
#include "base/memory.h"
#include "base/shape.h"
#include "io/archive.h"
#include "io/draft.h"
#include "io/npy_header.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>
#include <zip.h>

#define ENDING ".npy"

enum {
    ENDING_BYTES = sizeof ENDING - 1,
    MAX_NAME_BYTES = UINT16_MAX - ENDING_BYTES,
    MAX_DEFLATE_RATIO = 1032, // 258 bytes from two bits
    DEFLATE_LEVEL = 6,        // zlib's default, and so NumPy's
};

static wf_status zip_failure(zip_error_t *error) {
    int code = zip_error_code_zip(error);
    wf_status status = zip_error_system_type(error) == ZIP_ET_SYS ? WF_ERROR_IO : WF_ERROR_FORMAT;
    if (code == ZIP_ER_NOZIP || code == ZIP_ER_INCONS)
        return error_set(WF_ERROR_FORMAT, "the file is truncated or damaged (%s)",
                         zip_error_strerror(error));
    return error_set(code == ZIP_ER_MEMORY ? WF_ERROR_MEMORY : status, "zip archive: %s",
                     zip_error_strerror(error));
}

static wf_status zip_open_failure(int code) {
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    wf_status status = zip_failure(&error);
    zip_error_fini(&error);
    return status;
}

// ---- Reading ----

wf_status npz_read_index(wf_archive *archive) {
    int code, descriptor = fcntl(archive->file.descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0) return io_system_error("cannot open the file");
    archive->zip = zip_fdopen(descriptor, 0, &code);
    if (!archive->zip) {
        wf_status status = zip_open_failure(code);
        close(descriptor);
        return status;
    }
    size_t total = (size_t)zip_get_num_entries(archive->zip, 0);
    archive->entries = arena_alloc(&archive->arena, total * sizeof *archive->entries);
    if (!archive->entries) return WF_ERROR_MEMORY;
    for (size_t index = 0; index < total; index++) {
        const char *name = zip_get_name(archive->zip, index, ZIP_FL_ENC_GUESS);
        if (!name) return zip_failure(zip_get_error(archive->zip));
        size_t length = strlen(name);
        if (length > 0 && name[length - 1] == '/') continue; // a folder
        if (length >= ENDING_BYTES && strcmp(name + length - ENDING_BYTES, ENDING) == 0)
            name = arena_format(&archive->arena, "%.*s", (int)(length - ENDING_BYTES), name);
        if (!name) return WF_ERROR_MEMORY;
        archive->entries[archive->count++] = (struct archive_entry){name, .position = index};
    }
    return WF_OK;
}

void npz_close(wf_archive *archive) {
    if (archive->zip) zip_discard(archive->zip);
}

static wf_status read_zipped(const struct io_source *source, void *target, size_t bytes) {
    zip_int64_t count = zip_fread(source->state, target, bytes);
    if (count < 0) return zip_failure(zip_file_get_error(source->state));
    if ((size_t)count == bytes) return WF_OK;
    return error_set(WF_ERROR_FORMAT, "the entry is damaged: it is shorter than the archive says");
}

// libzip compares the checksum when a read meets the end.
static wf_status verify_checksum(zip_file_t *file) {
    char rest[4096];
    zip_int64_t count;
    do count = zip_fread(file, rest, sizeof rest);
    while (count > 0);
    return count == 0 ? WF_OK : zip_failure(zip_file_get_error(file));
}

// The size that an entry claims, if a file of this size can back the claim.
static wf_status entry_size(const wf_archive *archive, uint64_t index, uint64_t *size) {
    zip_stat_t facts;
    if (zip_stat_index(archive->zip, index, 0, &facts) != 0)
        return zip_failure(zip_get_error(archive->zip));
    if (facts.comp_method != ZIP_CM_STORE && facts.comp_method != ZIP_CM_DEFLATE)
        return error_set(WF_ERROR_FORMAT, "its zip method is %d; Weft reads stored and deflated",
                         facts.comp_method);
    uint64_t ratio = facts.comp_method == ZIP_CM_STORE ? 1 : MAX_DEFLATE_RATIO;
    if (facts.comp_size > archive->file.size || facts.size / ratio > facts.comp_size)
        return error_set(WF_ERROR_FORMAT, "the entry claims more data than the file can hold");
    *size = facts.size;
    return WF_OK;
}

static wf_status read_npy(struct io_source *source, struct io_header *header, wf_array *array) {
    TRY(npy_read_header(source, header));
    if (!array) return WF_OK;
    TRY(io_read_array(source, header, array));
    wf_status status = wf_failed(*array) ? WF_OK : verify_checksum(source->state);
    if (status != WF_OK) wf_release(*array);
    return status;
}

wf_status npz_read_entry(wf_archive *archive, const struct archive_entry *entry,
                         struct io_header *header, wf_array *array) {
    struct io_source source = {.read = read_zipped};
    TRY(entry_size(archive, entry->position, &source.size));
    source.state = zip_fopen_index(archive->zip, entry->position, 0);
    if (!source.state) return zip_failure(zip_get_error(archive->zip));
    wf_status status = read_npy(&source, header, array);
    zip_fclose(source.state);
    return status;
}

// ---- Writing: libzip pulls each array in turn while it closes the archive ----

struct outgoing {
    wf_array array;
    struct npy_prefix prefix;
    uint64_t size, position;
    wf_download *download;
    wf_status *download_status; // shared by all entries; a failure there has been reported
};

static zip_int64_t read_outgoing(struct outgoing *entry, char *target, uint64_t room) {
    bool is_in_prefix = entry->position < entry->prefix.length;
    uint64_t bytes =
        MIN(room, (is_in_prefix ? entry->prefix.length : entry->size) - entry->position);
    if (is_in_prefix)
        memcpy(target, entry->prefix.bytes + entry->position, bytes);
    else
        *entry->download_status = wf_download_read(entry->download, target, bytes);
    entry->position += bytes;
    return *entry->download_status == WF_OK ? (zip_int64_t)bytes : -1;
}

static zip_int64_t serve_outgoing(void *user, void *data, zip_uint64_t bytes,
                                  zip_source_cmd_t command) {
    struct outgoing *entry = user;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_READ: return read_outgoing(entry, data, bytes);
    case ZIP_SOURCE_OPEN:
        entry->position = 0;
        *entry->download_status = wf_download_begin(entry->array, &entry->download);
        return *entry->download_status == WF_OK ? 0 : -1;
    case ZIP_SOURCE_CLOSE:
    case ZIP_SOURCE_FREE:
        wf_download_end(entry->download);
        entry->download = NULL;
        return 0;
    case ZIP_SOURCE_STAT: {
        zip_stat_t *facts = data;
        zip_stat_init(facts);
        facts->size = entry->size;
        facts->mtime = 315619200; // a fixed day in 1980, so that equal arrays give equal files
        facts->valid = ZIP_STAT_SIZE | ZIP_STAT_MTIME;
        return sizeof *facts;
    }
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&(zip_error_t){.zip_err = ZIP_ER_READ}, data, bytes);
    default: return -1;
    }
}

struct npz_writer {
    zip_t *zip;
    bool compress;
    struct arena arena;
    wf_status download_status;
};

static wf_status add_entry(struct npz_writer *writer, const wf_named_array *named) {
    if (strlen(named->name) > MAX_NAME_BYTES)
        return error_set(WF_ERROR_LIMIT, "a name is longer than %d bytes", MAX_NAME_BYTES);
    const char *name = arena_format(&writer->arena, "%s" ENDING, named->name);
    struct outgoing *entry = arena_alloc(&writer->arena, sizeof *entry);
    if (!name || !entry) return WF_ERROR_MEMORY;
    wf_dtype dtype = wf_dtype_of(named->array);
    wf_shape shape = wf_shape_of(named->array);
    TRY(shape_bytes(&shape, wf_dtype_size(dtype), &entry->size));
    entry->array = named->array;
    entry->prefix = npy_prefix(dtype, &shape);
    entry->size += entry->prefix.length;
    entry->download_status = &writer->download_status;

    zip_source_t *source = zip_source_function(writer->zip, serve_outgoing, entry);
    zip_int64_t index = source ? zip_file_add(writer->zip, name, source, ZIP_FL_ENC_UTF_8) : -1;
    if (index < 0) zip_source_free(source);
    if (index < 0 && zip_error_code_zip(zip_get_error(writer->zip)) == ZIP_ER_INVAL)
        return error_set(WF_ERROR_VALUE, "a name is not UTF-8");
    if (index < 0 || zip_set_file_compression(writer->zip, (zip_uint64_t)index,
                                              writer->compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                              writer->compress ? DEFLATE_LEVEL : 0) != 0)
        return zip_failure(zip_get_error(writer->zip));
    return WF_OK;
}

static wf_status write_entries(const wf_draft *draft, const wf_named_array *arrays, size_t count,
                               bool compress) {
    int code;
    struct npz_writer writer = {zip_open(draft->temporary_path, ZIP_CREATE | ZIP_TRUNCATE, &code),
                                .compress = compress};
    if (!writer.zip) return io_report_save(draft->path, zip_open_failure(code));
    wf_status status = WF_OK;
    for (size_t i = 0; status == WF_OK && i < count; i++) status = add_entry(&writer, &arrays[i]);
    if (status == WF_OK && zip_close(writer.zip) != 0)
        status = zip_failure(zip_get_error(writer.zip));
    if (status != WF_OK) zip_discard(writer.zip);
    arena_free(&writer.arena);
    TRY(writer.download_status);
    return io_report_save(draft->path, status);
}

// libzip deletes an archive with no entries.
static wf_status write_empty(const wf_draft *draft) {
    static const char end_of_directory[22] = "PK\x05\x06";
    struct io_writer writer;
    wf_status status = io_writer_open(draft, 0, &writer);
    if (status == WF_OK) status = io_write(&writer, end_of_directory, sizeof end_of_directory);
    return io_writer_close(&writer, status);
}

wf_status wf_save_npz(const char *path, const wf_named_array *arrays, size_t count, bool compress) {
    TRY(archive_check_arrays(path, arrays, count));
    wf_draft draft;
    TRY(io_draft_create(path, &draft));
    wf_status status = count ? write_entries(&draft, arrays, count, compress) : write_empty(&draft);
    return io_draft_finish(&draft, status);
}
