// Writing a file beside its target, to rename it over that once it is whole. Unlike those of
// source.h, the failures here have been reported, with the target's name.
#ifndef WEFT_IO_DRAFT_H
#define WEFT_IO_DRAFT_H

#include <weft/io.h>

struct io_writer {
    const wf_draft *draft;
    int descriptor;
    uint64_t position;
};

// Reports the recorded error as the failure of a save to `path`. WF_OK passes through.
wf_status io_report_save(const char *path, wf_status status);

// Creates the empty temporary file.
wf_status io_draft_create(const char *path, wf_draft *draft);

// Commits the draft if `status` is WF_OK, and discards it otherwise.
wf_status io_draft_finish(const wf_draft *draft, wf_status status);

// Closing takes the status so far, and is harmless after a failure to open.
wf_status io_writer_open(const wf_draft *draft, uint64_t position, struct io_writer *writer);
wf_status io_writer_close(struct io_writer *writer, wf_status status);

wf_status io_write(struct io_writer *writer, const void *data, size_t bytes);
wf_status io_write_array(struct io_writer *writer, wf_array x);

// How a save starts: fails with an earlier assignment's error, or else with that of the array.
wf_status io_check_array(wf_array x);

#endif
