// The start of a .npy file: a signature, a version, a length and a Python dictionary.
#ifndef WEFT_IO_NPY_HEADER_H
#define WEFT_IO_NPY_HEADER_H

#include "io/source.h"

struct npy_prefix {
    char bytes[512];
    size_t length;
};

// Leaves the source at the first element, having checked that all the elements are there.
wf_status npy_read_header(struct io_source *source, struct io_header *header);

// What comes before the elements, byte for byte as NumPy writes it. Both arguments are valid.
struct npy_prefix npy_prefix(wf_dtype dtype, const wf_shape *shape);

#endif
