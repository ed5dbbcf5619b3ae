/* Turning a chunk of any rows into a matrix of floats or doubles, which is walked fastest. */
#pragma once

#include "predict/walk_block.h"

/* Writes a chunk's stored values into a matrix of zeros, or else turns them back into zeros. */
INLINE void scatter_chunk(const fs_sparse *m, row_set chunk, walk_rows copy, fs_type copy_type,
                          bool clearing) {
    for (int64_t row = 0; row < chunk.count; row++) {
        const int64_t *starts = m->row_starts + chunk.first + row;
        const int32_t *columns = m->columns + starts[0];
        char *cells = (char *)cell_address(&copy.first, row);
        FOR_EACH_CELL(&m->values, ((row_set){NULL, starts[0], starts[1] - starts[0]}),
                      store_number(cells + columns[i] * copy.column_stride, copy_type,
                                   clearing ? 0 : value_to_double(value, type)));
    }
}

INLINE void copy_cells(const walk_rows *rows, row_set chunk, walk_rows copy, fs_type copy_type) {
    if (rows->sparse) scatter_chunk(rows->sparse, chunk, copy, copy_type, false);
    for (int64_t done = 0; !rows->sparse && done < chunk.count; done += 64)
        for (int32_t j = 0; j < rows->n_columns; j++) {
            fs_column column = column_of_rows(rows, (uint32_t)j);
            char *out = (char *)cell_address(&copy.first, done) + j * copy.column_stride;
            FOR_EACH_CELL(
                &column, some_rows(chunk, done, 64),
                store_number(out + i * copy.first.stride, copy_type, value_to_double(value, type)));
        }
}

static void fill_copy(const walk_rows *rows, row_set chunk, walk_rows copy) {
    if (copy.first.type == FS_FLOAT32)
        copy_cells(rows, chunk, copy, FS_FLOAT32);
    else
        copy_cells(rows, chunk, copy, FS_FLOAT64);
}

/* Readies the copy of a sparse chunk for the next one. */
static void clear_copy(const fs_sparse *m, row_set chunk, walk_rows copy) {
    if (copy.first.type == FS_FLOAT32)
        scatter_chunk(m, chunk, copy, FS_FLOAT32, true);
    else
        scatter_chunk(m, chunk, copy, FS_FLOAT64, true);
}
