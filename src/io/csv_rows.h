// Splitting a text file into rows of cells, less its comments.
#ifndef WEFT_IO_CSV_ROWS_H
#define WEFT_IO_CSV_ROWS_H

#include "io/source.h"

#include <weft/io.h>

// A cell has no quotes or blanks around it, and a zero after it.
struct csv_cell {
    const char *text;
    size_t length;
};

struct csv_row {
    int64_t line; // where it starts, from 1
    const struct csv_cell *cells;
    size_t count;
    char separator;
};

// Sets `is_done` to stop the reading.
typedef wf_status csv_row_taker(void *user, const struct csv_row *row, bool *is_done);

wf_status csv_read_rows(struct io_source *file, const wf_csv_options *options, csv_row_taker *take,
                        void *user);

#endif
