/* One block of rows through all the small trees. */
#include "base/per_isa.h"
#include "base/simd.h"
#include "models/shallow.h"

typedef int8_t vbytes __attribute__((vector_size(sizeof(vi)), may_alias));

enum {
    N_VECTORS = SHALLOW_ROWS / sizeof(vbytes),
    VECTORS_AT_ONCE = MIN(N_VECTORS, 8),
    TREES_AT_ONCE = 8,
    MISSING_CODE = INT16_MAX
};

#define FOR_EIGHT(k, n) _Pragma("GCC unroll 8") for (int k = 0; k < (n); k++)

/* Eight binary searches at a time, which the processor overlaps. */
static void find_codes(const double *cuts, int32_t n_cuts, const double *cells, int16_t *codes) {
    const int64_t top = (int64_t)1 << exponent_of(n_cuts);
    for (int i = 0; i < SHALLOW_ROWS; i += 8) {
        const double *at[8];
        FOR_EIGHT(k, 8) at[k] = cuts;
        for (int64_t reach = top; reach; reach /= 2) FOR_EIGHT(k, 8) {
                const double *further = at[k] + reach;
                __asm__("" : "+r"(further)); /* so that the choice is no branch */
                at[k] = cells[i + k] > further[-1] ? further : at[k];
            }
        FOR_EIGHT(k, 8) codes[i + k] = (int16_t)(at[k] - cuts);
    }
    for (int i = 0; i < SHALLOW_ROWS; i++)
        codes[i] = cells[i] != cells[i] ? MISSING_CODE : codes[i];
}

static void fill_planes(const shallow_forest *f, const shallow_source *source,
                        const walk_rows *rows, row_set block, int8_t *restrict out) {
    const fs_column column = column_of_rows(rows, source->feature);
    const shallow_plane *plane = f->planes + source->first_plane, *end = plane + source->n_planes;
    double cells[SHALLOW_ROWS];
    int16_t codes[SHALLOW_ROWS];
    FOR_EACH_CELL(&column, block, cells[i] = value_to_double(value, type));
    for (int64_t i = block.count; i < SHALLOW_ROWS; i++) cells[i] = 0;
    if (source->has_levels) {
        for (int i = 0; i < SHALLOW_ROWS; i++)
            codes[i] =
                (int16_t)value_to_level((fs_value){.real = cells[i]}, FS_FLOAT64, source->n_codes);
        for (; plane < end; plane++, out += SHALLOW_ROWS) {
            const uint8_t *table = f->tables + plane->start;
            _Pragma("GCC unroll 8") for (int i = 0; i < SHALLOW_ROWS; i++) out[i] =
                (int8_t)table[codes[i]];
        }
        return;
    }
    find_codes(f->cuts + source->first_cut, source->n_codes - 1, cells, codes);
    for (; plane < end; plane++, out += SHALLOW_ROWS) {
        const int16_t start = (int16_t)plane->start,
                      lowered = plane->missing_is_high ? -1 : MISSING_CODE;
        for (int i = 0; i < SHALLOW_ROWS; i++) {
            const int16_t code = codes[i] == lowered ? 0 : (int16_t)(codes[i] - start);
            out[i] = (int8_t)(CLAMP(code, 0, 255) - 128);
        }
    }
}

INLINE vbytes spread(uint32_t copies) { return (vbytes)splat_int((int32_t)copies); }

INLINE void find_shallow_leaves(const shallow_node *first, const shallow_node *end, bool has_masks,
                                const vbytes *planes, vbytes *out) {
    for (int v = 0; v < N_VECTORS; v += VECTORS_AT_ONCE) {
        vbytes leaves[VECTORS_AT_ONCE];
        FOR_EIGHT(k, VECTORS_AT_ONCE) leaves[k] = (vbytes){0};
        for (const shallow_node *node = first; node < end; node++) {
            const vbytes *plane = planes + (int64_t)node->plane * N_VECTORS + v;
            const vbytes mask = spread(has_masks ? node->mask : UINT32_MAX),
                         cut = spread(node->cut), low = spread(node->low_leaf),
                         change = spread(node->high_leaf) ^ low;
            FOR_EIGHT(k, VECTORS_AT_ONCE)
            leaves[k] ^= (leaves[k] == low) & (((plane[k] & mask) > cut) & change);
        }
        FOR_EIGHT(k, VECTORS_AT_ONCE) out[v + k] = leaves[k];
    }
}

/* A row adds several trees' values in turn, and is written once. */
static void add_several(const shallow_forest *f, const shallow_tree *trees, int64_t n_outputs,
                        uint8_t leaves[][SHALLOW_ROWS], int64_t n_rows, double *sums) {
    const double *values[TREES_AT_ONCE];
    FOR_EIGHT(k, TREES_AT_ONCE) {
        values[k] = f->values + trees[k * n_outputs].first_leaf;
        __asm__("" : "+r"(values[k]));
    }
    for (int64_t i = 0; i < n_rows; i++) {
        double sum = sums[i * n_outputs];
        FOR_EIGHT(k, TREES_AT_ONCE) sum += values[k][leaves[k][i]];
        sums[i * n_outputs] = sum;
    }
}

INLINE void add_one(const shallow_forest *f, const shallow_tree *tree, const uint8_t *leaves,
                    int64_t n_rows, int64_t width, int64_t stride, double *sums) {
    for (int64_t i = 0; i < n_rows; i++)
        add_outcome(tree->walker, f->outcomes[tree->first_leaf + leaves[i]], width,
                    sums + i * stride);
}

void WITH_ISA(sum_shallow_block, FS_ISA)(const shallow_forest *f, const walk_rows *rows,
                                         row_set block, int8_t *planes, const tree_values *values) {
    for (const shallow_source *source = f->sources; source < f->sources + f->n_sources; source++)
        fill_planes(f, source, rows, block, planes + (int64_t)source->first_plane * SHALLOW_ROWS);
    const int64_t width = values->width, n_outputs = MAX(values->n_outputs, 1);
    _Alignas(vbytes) uint8_t leaves[TREES_AT_ONCE][SHALLOW_ROWS];
    for (int64_t turn = 0; turn < n_outputs; turn++) {
        double *sums = values->sums + (block.first - rows->start) * width * n_outputs +
                       (values->first_output + turn) % n_outputs;
        for (int64_t t = turn; t < f->n_trees; t += TREES_AT_ONCE * n_outputs) {
            int n = 0;
            for (; n < TREES_AT_ONCE && t + n * n_outputs < f->n_trees; n++) {
                const shallow_tree *tree = f->trees + t + n * n_outputs;
                const shallow_node *first = f->nodes + tree->first_node,
                                   *end = f->nodes + tree[1].first_node;
                if (tree->has_masks)
                    find_shallow_leaves(first, end, true, (vbytes *)planes, (vbytes *)leaves[n]);
                else
                    find_shallow_leaves(first, end, false, (vbytes *)planes, (vbytes *)leaves[n]);
            }
            if (width == 1 && n == TREES_AT_ONCE)
                add_several(f, f->trees + t, n_outputs, leaves, block.count, sums), n = 0;
            for (int k = 0; k < n; k++) {
                const shallow_tree *tree = f->trees + t + k * n_outputs;
                if (width == 1)
                    add_one(f, tree, leaves[k], block.count, 1, n_outputs, sums);
                else if (width == 2)
                    add_one(f, tree, leaves[k], block.count, 2, 2, sums);
                else
                    add_one(f, tree, leaves[k], block.count, width, width, sums);
            }
        }
    }
}
