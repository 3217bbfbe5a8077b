#include "io/source.h"

#include "base/dtype.h"
#include "base/memory.h"
#include "base/shape.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "devices and files are little-endian");

wf_status io_system_error(const char *what) {
    int number = errno;
    char reason[128] = "";
    (void)strerror_r(number, reason, sizeof reason);
    return error_set(number == ENOMEM ? WF_ERROR_MEMORY : WF_ERROR_IO, "%s: %s", what, reason);
}

static wf_status read_file(const struct io_source *source, void *target, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        ssize_t count = pread(source->descriptor, (char *)target + done, bytes - done,
                              (off_t)(source->position + done));
        if (count == 0) return error_set(WF_ERROR_IO, "the file shrank while it was being read");
        if (count < 0 && errno != EINTR) return io_system_error("cannot read the file");
        if (count > 0) done += (size_t)count;
    }
    return WF_OK;
}

wf_status io_source_open(const char *path, struct io_source *source) {
    *source = (struct io_source){.read = read_file, .descriptor = -1};
    if (!path) return error_set(WF_ERROR_VALUE, "the path is NULL");
    // Without O_NONBLOCK, opening a pipe would wait for its writer.
    source->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat facts;
    if (source->descriptor < 0 || fstat(source->descriptor, &facts) != 0)
        return io_system_error("cannot open the file");
    if (S_ISDIR(facts.st_mode)) return error_set(WF_ERROR_IO, "it is a directory, not a file");
    if (!S_ISREG(facts.st_mode))
        return error_set(WF_ERROR_IO, "it is a pipe or a device, not a regular file");
    source->size = (uint64_t)facts.st_size;
    return source->size ? WF_OK : error_set(WF_ERROR_FORMAT, "the file is empty");
}

void io_source_close(struct io_source *source) {
    if (source->descriptor >= 0) close(source->descriptor);
    source->descriptor = -1;
}

wf_status io_source_read(struct io_source *source, void *target, size_t bytes, const char *what) {
    if (source->position > source->size || bytes > source->size - source->position)
        return error_set(WF_ERROR_FORMAT, "the file is truncated: it ends inside its %s", what);
    TRY(source->read(source, target, bytes));
    source->position += bytes;
    return WF_OK;
}

static bool is_text(const unsigned char *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (bytes[i] < ' ' && (bytes[i] < '\t' || bytes[i] > '\r')) return false;
    return true;
}

struct io_format io_format_of(const void *start, size_t bytes) {
    static const char zip[] = "a zip archive (.npz), which wf_archive_open reads";
    static const char utf16[] = "UTF-16 text, which must be saved as UTF-8";
    static const char damaged[] = "a copy that was damaged by being saved as text";
    static const struct {
        const char *signature;
        struct io_format format;
    } formats[] = {
        {"\x93NUMPY", {IO_OTHER, "a .npy file, which wf_load reads"}},
        {"PK\x03\x04", {IO_ZIP, zip}},
        {"PK\x05\x06", {IO_ZIP, zip}},
        {"\x1f\x8b", {IO_OTHER, "compressed with gzip"}},
        {"\x89HDF", {IO_OTHER, "an HDF5 file"}},
        {"version http", {IO_OTHER, "a Git LFS pointer, and not the file that it points to"}},
        {"\xc2\x93NUMPY", {IO_OTHER, damaged}},
        {"\xef\xbf\xbdNUMPY", {IO_OTHER, damaged}},
        {"\xff\xfe", {IO_OTHER, utf16}},
        {"\xfe\xff", {IO_OTHER, utf16}},
    };
    // A safetensors file starts with a small 64-bit length, whose first bytes could be anything.
    const unsigned char *first = start;
    if (bytes > 8 && memcmp(first + 4, "\0\0\0\0{", 5) == 0)
        return (struct io_format){IO_SAFETENSORS,
                                  "a safetensors file, which wf_archive_open reads"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t length = strlen(formats[i].signature);
        if (bytes >= length && memcmp(start, formats[i].signature, length) == 0)
            return formats[i].format;
    }
    if (bytes > 1 && first[0] == 0x80 && first[1] <= 5)
        return (struct io_format){IO_OTHER, "a Python pickle"};
    if (bytes >= 8 && memcmp(first + 4, "\0\0\0", 4) == 0)
        return (struct io_format){IO_SAFETENSORS, NULL};
    if (!is_text(first, bytes) || first[0] == 0x93) return (struct io_format){IO_OTHER, NULL};
    return first[0] == '{' ? (struct io_format){IO_JSON, "JSON"}
                           : (struct io_format){IO_TEXT, "text"};
}

wf_status io_identify(struct io_source *file, struct io_format *format) {
    char start[16];
    size_t known = MIN(file->size, sizeof start);
    TRY(io_source_read(file, start, known, "header"));
    file->position = 0;
    *format = io_format_of(start, known);
    return WF_OK;
}

// ---- Elements ----

#define SWAP_EACH(type, swap, piece, bytes)                                              \
    for (type *item = (piece), *end = item + (bytes) / sizeof(type); item < end; item++) \
    *item = swap(*item)

static void convert_piece(const struct io_header *header, void *piece, size_t bytes) {
    size_t size = dtype_size(header->dtype);
    // NumPy takes any nonzero byte as true, and kernels count on 0 or 1.
    if (header->dtype == WF_BOOL)
        for (uint8_t *item = piece, *end = item + bytes; item < end; item++) *item = *item != 0;
    if (!header->is_big_endian) return;
    if (size == 2) SWAP_EACH(uint16_t, __builtin_bswap16, piece, bytes);
    if (size == 4) SWAP_EACH(uint32_t, __builtin_bswap32, piece, bytes);
    if (size == 8) SWAP_EACH(uint64_t, __builtin_bswap64, piece, bytes);
}

// The wanted bytes: `count` runs of `length`, which start `stride` apart.
struct runs {
    uint64_t count, length, stride;
};

static wf_status upload_runs(struct io_source *source, const struct io_header *header,
                             struct runs runs, wf_upload *upload) {
    if (runs.length == 0 || !wf_upload_write(upload, NULL, 0)) return WF_OK;
    void *piece = mem_alloc(MIN(runs.length, IO_PIECE_BYTES));
    if (!piece) return WF_ERROR_MEMORY;
    wf_status status = WF_OK;
    for (uint64_t done = 0; done < runs.count * runs.length;) {
        if (done > 0 && done % runs.length == 0) source->position += runs.stride - runs.length;
        size_t bytes = MIN(runs.length - done % runs.length, IO_PIECE_BYTES);
        status = io_source_read(source, piece, bytes, "data");
        if (status != WF_OK) break;
        convert_piece(header, piece, bytes);
        if (!wf_upload_write(upload, piece, bytes)) break;
        done += bytes;
    }
    mem_free(piece);
    return status;
}

static wf_status read_runs(struct io_source *source, const struct io_header *header,
                           const wf_shape *shape, struct runs runs, wf_array *array) {
    // Fortran order is the transpose of the row-major array with the axes reversed.
    bool is_transposed = header->is_fortran_order && shape->rank > 1;
    wf_shape stored = *shape;
    for (int axis = 0; is_transposed && axis < shape->rank; axis++)
        stored.dims[axis] = shape->dims[shape->rank - 1 - axis];
    wf_upload *upload = wf_upload_begin(header->dtype, stored);
    wf_status status = upload_runs(source, header, runs, upload);
    if (status != WF_OK) {
        wf_upload_cancel(upload);
        return status;
    }
    *array = wf_upload_end(upload);
    if (is_transposed && !wf_failed(*array)) {
        wf_array base = *array;
        *array = wf_transpose(base);
        wf_release(base);
    }
    return WF_OK;
}

wf_status io_read_array(struct io_source *source, const struct io_header *header, wf_array *array) {
    struct runs whole = {.count = 1};
    TRY(shape_bytes(&header->shape, wf_dtype_size(header->dtype), &whole.length));
    return read_runs(source, header, &header->shape, whole, array);
}

wf_status io_read_rows(struct io_source *source, const struct io_header *header, int64_t first,
                       int64_t count, wf_array *array) {
    wf_shape shape = header->shape;
    if (shape.rank == 0) return error_set(WF_ERROR_SHAPE, "an array of rank 0 has no rows");
    int64_t rows = shape.dims[0];
    if (first < 0 || count < 0 || first > rows || count > rows - first)
        return error_set(WF_ERROR_INDEX,
                         "%" PRId64 " rows from row %" PRId64 " are not in shape %s", count, first,
                         shape_text(&shape).text);
    if (count == rows) return io_read_array(source, header, array);
    uint64_t columns = (uint64_t)(shape_count(&shape) / rows);
    uint64_t step = dtype_size(header->dtype) * (header->is_fortran_order ? 1 : columns);
    struct runs runs = {header->is_fortran_order ? columns : 1, (uint64_t)count * step,
                        (uint64_t)rows * step};
    source->position += (uint64_t)first * step;
    shape.dims[0] = count;
    return read_runs(source, header, &shape, runs, array);
}
