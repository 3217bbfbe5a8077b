// Files: NumPy's .npy and .npz, safetensors and CSV. docs/files.md has the details and the limits.
//
// Binary data streams between the file and the device, so a file may be larger than host memory. A
// save replaces its target atomically: after a failure or a kill the old file is still whole.
#ifndef WEFT_IO_H
#define WEFT_IO_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// ---- One array ----

// Reads a .npy file, an archive of one array, or a table of numbers as text, onto the thread's
// current device. The contents tell the format, not the name.
WF_API wf_array wf_load(const char *path);

// A host call. Writes a .npy file to exactly this path: no ending is added.
WF_API WF_MUST_CHECK wf_status wf_save(const char *path, wf_array x);

// ---- Tables as text ----

// A zeroed struct finds the layout from the file. What could be read in two ways is refused.
typedef struct wf_csv_options {
    char separator;         // ' ' stands for any run of spaces and tabs
    char decimal_mark;      // '.' or ','
    const char *comment;    // what starts one: NULL for "#", or "" for none
    int64_t skipped_lines;  // at the top, whatever they hold
    int64_t max_rows;       // 0 for all
    const int64_t *columns; // the only ones to read, in this order; negative from the end
    size_t column_count;
} wf_csv_options;

// A matrix of the file's numbers, without its header, comments and empty rows. WF_NO_DTYPE is the
// default float, and `options` may be NULL.
WF_API wf_array wf_load_csv(const char *path, wf_dtype dtype, const wf_csv_options *options);

// A host call. Writes a matrix, or a vector as one column, with the digits that read back exactly.
WF_API WF_MUST_CHECK wf_status wf_save_csv(const char *path, wf_array x);

// ---- Parts of a .npy file ----

// Reads the header alone. Either result may be NULL.
WF_API WF_MUST_CHECK wf_status wf_load_header(const char *path, wf_dtype *dtype, wf_shape *shape);

// Reads only `count` positions of the first axis, from `first` on.
WF_API wf_array wf_load_rows(const char *path, int64_t first, int64_t count);

#define WF_PATH_BYTES 4096

// A file that will replace `path` once it is complete. It holds no pointer, so a copy of its bytes
// lets another process on the same file system write rows too.
typedef struct wf_draft {
    char path[WF_PATH_BYTES];
    char temporary_path[WF_PATH_BYTES];
} wf_draft;

// Begins a .npy file; rows that are never written read as zeros. After success, exactly one of
// wf_draft_commit and wf_draft_discard must follow.
WF_API WF_MUST_CHECK wf_status wf_draft_begin(const char *path, wf_dtype dtype, wf_shape shape,
                                              wf_draft *draft);

// A host call. `rows` has the file's dtype, and its shape apart from the first axis.
WF_API WF_MUST_CHECK wf_status wf_draft_write_rows(const wf_draft *draft, int64_t first,
                                                   wf_array rows);

WF_API WF_MUST_CHECK wf_status wf_draft_commit(const wf_draft *draft);
WF_API void wf_draft_discard(const wf_draft *draft);

// ---- Named arrays: .npz and safetensors ----

// An open file. One thread at a time may use it, and its strings last until it is closed.
typedef struct wf_archive wf_archive;

// Reads the list of arrays. The contents tell the format, not the name. The index of a sharded
// model, such as model.safetensors.index.json, opens as one archive of all its shards' arrays.
WF_API WF_MUST_CHECK wf_status wf_archive_open(const char *path, wf_archive **archive);
WF_API void wf_archive_close(wf_archive *archive); // takes NULL

// The arrays in the file's order. NULL past the last.
WF_API size_t wf_archive_count(const wf_archive *archive);
WF_API const char *wf_archive_name(const wf_archive *archive, size_t index);
WF_API bool wf_archive_has(const wf_archive *archive, const char *name);

// Reads one array onto the thread's current device.
WF_API wf_array wf_archive_load(wf_archive *archive, const char *name);

// Reads no element. Either result may be NULL.
WF_API WF_MUST_CHECK wf_status wf_archive_header(wf_archive *archive, const char *name,
                                                 wf_dtype *dtype, wf_shape *shape);

// The free text that a safetensors file may carry. NULL past the last key, and for an unknown one.
// In a value, here and when saving, U+0000 is the bytes C0 80, so that it does not end the string.
WF_API const char *wf_archive_metadata_key(const wf_archive *archive, size_t index);
WF_API const char *wf_archive_metadata(const wf_archive *archive, const char *key);

// Names, keys and values are UTF-8. No name or key may appear twice.
typedef struct wf_named_array {
    const char *name;
    wf_array array;
} wf_named_array;

typedef struct wf_metadata {
    const char *key;
    const char *value;
} wf_metadata;

// Host calls.
WF_API WF_MUST_CHECK wf_status wf_save_npz(const char *path, const wf_named_array *arrays,
                                           size_t count, bool compress);
WF_API WF_MUST_CHECK wf_status wf_save_safetensors(const char *path, const wf_named_array *arrays,
                                                   size_t count, const wf_metadata *metadata,
                                                   size_t metadata_count);

WF_END_DECLARATIONS

#endif
