// Loading and saving one array: .npy files, whole or by rows, and wf_load's choice of format.
#include "base/dtype.h"
#include "base/shape.h"
#include "io/archive.h"
#include "io/draft.h"
#include "io/npy_header.h"

#include <inttypes.h>
#include <unistd.h>
#include <weft.h>

static wf_status open_npy(const char *path, struct io_source *source, struct io_header *header) {
    TRY(io_source_open(path, source));
    return npy_read_header(source, header);
}

// `rows` is NULL for the whole array, or else the first row and the count.
static wf_array load(const char *path, const int64_t *rows) {
    struct io_source source;
    struct io_header header;
    wf_array array;
    wf_status status = open_npy(path, &source, &header);
    if (status == WF_OK)
        status = rows ? io_read_rows(&source, &header, rows[0], rows[1], &array)
                      : io_read_array(&source, &header, &array);
    io_source_close(&source);
    return status == WF_OK ? array : wf_error_array(status, LOAD_FAILURE(path));
}

static wf_array load_only_member(const char *path) {
    wf_archive *archive;
    wf_status status = archive_open(path, false, &archive);
    size_t count = wf_archive_count(archive);
    if (status == WF_OK && count == 0) status = error_set(WF_ERROR_FORMAT, "it holds no array");
    if (status == WF_OK && count > 1)
        status = error_set(WF_ERROR_FORMAT, "it holds %zu arrays ('%s', '%s'%s), and not just one",
                           count, wf_archive_name(archive, 0), wf_archive_name(archive, 1),
                           count > 2 ? ", ..." : "");
    wf_array array = status == WF_OK ? wf_archive_load(archive, wf_archive_name(archive, 0))
                                     : wf_error_array(status, LOAD_FAILURE(path));
    wf_archive_close(archive);
    return array;
}

wf_array wf_load(const char *path) {
    struct io_source source;
    struct io_format format;
    wf_status status = io_source_open(path, &source);
    if (status == WF_OK) status = io_identify(&source, &format);
    io_source_close(&source);
    if (status != WF_OK) return wf_error_array(status, LOAD_FAILURE(path));
    if (format.kind == IO_TEXT) return wf_load_csv(path, WF_NO_DTYPE, NULL);
    return format.kind == IO_OTHER ? load(path, NULL) : load_only_member(path);
}

wf_array wf_load_rows(const char *path, int64_t first, int64_t count) {
    return load(path, (int64_t[]){first, count});
}

wf_status wf_load_header(const char *path, wf_dtype *dtype, wf_shape *shape) {
    struct io_source source;
    struct io_header header;
    wf_status status = open_npy(path, &source, &header);
    io_source_close(&source);
    if (status != WF_OK) return wf_fail(status, LOAD_FAILURE(path));
    if (dtype) *dtype = header.dtype;
    if (shape) *shape = header.shape;
    return WF_OK;
}

// ---- Saving ----

// Writes the header, and then either the elements of `x` or room for them.
static wf_status fill_draft(const wf_draft *draft, wf_dtype dtype, const wf_shape *shape,
                            const wf_array *x) {
    uint64_t bytes;
    TRY(io_report_save(draft->path, shape_bytes(shape, wf_dtype_size(dtype), &bytes)));
    struct npy_prefix prefix = npy_prefix(dtype, shape);
    struct io_writer writer;
    wf_status status = io_writer_open(draft, 0, &writer);
    if (status == WF_OK) status = io_write(&writer, prefix.bytes, prefix.length);
    if (status == WF_OK && x) status = io_write_array(&writer, *x);
    if (status == WF_OK && !x && ftruncate(writer.descriptor, (off_t)(prefix.length + bytes)) != 0)
        status = io_report_save(draft->path, io_system_error("cannot make the file that large"));
    return io_writer_close(&writer, status);
}

wf_status wf_save(const char *path, wf_array x) {
    TRY(io_check_array(x));
    wf_draft draft;
    TRY(io_draft_create(path, &draft));
    wf_shape shape = wf_shape_of(x);
    return io_draft_finish(&draft, fill_draft(&draft, wf_dtype_of(x), &shape, &x));
}

wf_status wf_draft_begin(const char *path, wf_dtype dtype, wf_shape shape, wf_draft *draft) {
    if (!draft) return io_report_save(path, error_set(WF_ERROR_VALUE, "the draft is NULL"));
    if (!dtype_is_valid(dtype))
        return io_report_save(path, error_set(WF_ERROR_DTYPE, "%d is not a dtype", (int)dtype));
    TRY(io_draft_create(path, draft));
    wf_status status = fill_draft(draft, dtype, &shape, NULL);
    if (status != WF_OK) wf_draft_discard(draft);
    return status;
}

// Where in the draft the rows go, if they fit it.
static wf_status place_rows(const wf_draft *draft, int64_t first, wf_array rows, uint64_t *offset) {
    struct io_source source;
    struct io_header header;
    wf_status status = open_npy(draft->temporary_path, &source, &header);
    io_source_close(&source);
    TRY(status);
    wf_shape shape = wf_shape_of(rows), expected = header.shape;
    expected.dims[0] = shape.dims[0];
    if (wf_dtype_of(rows) != header.dtype)
        return error_set(WF_ERROR_DTYPE, "the rows are %s, and the file is %s",
                         wf_dtype_name(wf_dtype_of(rows)), wf_dtype_name(header.dtype));
    if (shape.rank == 0 || !shape_equal(&shape, &expected) || first < 0 ||
        first > header.shape.dims[0] - shape.dims[0])
        return error_set(WF_ERROR_SHAPE, "shape %s at row %" PRId64 " does not fit the file's %s",
                         shape_text(&shape).text, first, shape_text(&header.shape).text);
    expected.dims[0] = first;
    *offset = source.position + (uint64_t)shape_count(&expected) * dtype_size(header.dtype);
    return WF_OK;
}

wf_status wf_draft_write_rows(const wf_draft *draft, int64_t first, wf_array rows) {
    if (!draft) return wf_fail(WF_ERROR_VALUE, "save: the draft is NULL");
    TRY(io_check_array(rows));
    uint64_t offset = 0;
    TRY(io_report_save(draft->path, place_rows(draft, first, rows, &offset)));
    struct io_writer writer;
    wf_status status = io_writer_open(draft, offset, &writer);
    if (status == WF_OK) status = io_write_array(&writer, rows);
    // The process that commits may be on another machine, and can flush only its own writes.
    if (status == WF_OK && fsync(writer.descriptor) != 0)
        status = io_report_save(draft->path, io_system_error("cannot write the file"));
    return io_writer_close(&writer, status);
}
