// Bytes to read, and the array that they hold. Failures are recorded without the file's name, which
// the public function adds.
#ifndef WEFT_IO_SOURCE_H
#define WEFT_IO_SOURCE_H

#include "base/error.h"

#include <weft/array.h>

enum {
    IO_PIECE_BYTES = 16 << 20 // host memory for data on its way through
};

struct io_source {
    uint64_t size;
    uint64_t position; // may be moved in a file, but not in a zip entry
    // Reads exactly these bytes from `position`, all of which are within `size`.
    wf_status (*read)(const struct io_source *source, void *target, size_t bytes);
    int descriptor;
    void *state;
};

// What a header says about the elements that follow it.
struct io_header {
    wf_dtype dtype;
    wf_shape shape;
    bool is_big_endian;
    bool is_fortran_order;
};

// Opens a regular file. Closing is harmless after a failure.
wf_status io_source_open(const char *path, struct io_source *source);
void io_source_close(struct io_source *source);

// Reads on from `position`. `what` names the part in the message for a file that ends too soon.
wf_status io_source_read(struct io_source *source, void *target, size_t bytes, const char *what);

struct io_format {
    enum {
        IO_OTHER, // .npy, or nothing that Weft reads
        IO_ZIP,
        IO_SAFETENSORS,
        IO_JSON,
        IO_TEXT,
    } kind;
    const char *name; // as in "a zip archive (.npz)"; NULL if it is unknown
};

// The format that these first bytes suggest.
struct io_format io_format_of(const void *start, size_t bytes);

// Likewise for a file, whose position stays at its start.
wf_status io_identify(struct io_source *file, struct io_format *format);

#define LOAD_FAILURE(path) "load '%s': %s", (path) ? (path) : "", error_message()

// Records `what` with the text for errno, which it reads first.
wf_status io_system_error(const char *what);

// Reads the elements at `position`: all of them, or `count` rows from `first`. A failure of the
// source is returned; one of the device is in `array`, and has been reported.
wf_status io_read_array(struct io_source *source, const struct io_header *header, wf_array *array);
wf_status io_read_rows(struct io_source *source, const struct io_header *header, int64_t first,
                       int64_t count, wf_array *array);

#endif
