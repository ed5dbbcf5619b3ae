/* Grows a Gini tree and prints each node's feature, threshold and number of rows, in preorder.
 * Usage: tree N_ROWS N_COLUMNS < DATA, where DATA is float32 rows and then int32 labels. */
#include <fastsplit.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifndef WIDEST_ISA
#define WIDEST_ISA FS_AVX512 /* a cap: the library uses what the CPU has */
#endif

typedef struct {
    fs_table *table;
    fs_objective objective;
    fs_node *node;
    struct record {
        int32_t feature;
        double threshold;
        int64_t n_rows;
    } *records, *end;
} builder;

static void require(int condition, const char *message) {
    if (condition) return;
    fprintf(stderr, "tree: %s\n", message);
    exit(EXIT_FAILURE);
}

static void check(fs_status status) { require(status == FS_OK, fs_status_message(status)); }

/* The parent's heritage spares its children some of their work. */
static void grow(builder *b, uint32_t *rows, int64_t n_rows, fs_heritage *parent) {
    fs_split split;
    check(fs_node_set_branch(b->node, &b->objective, b->table, rows, n_rows, parent, NULL, NULL));
    check(fs_node_search(b->node, b->table, &(fs_search){.size = sizeof(fs_search)}, &split));
    *b->end++ = (struct record){split.feature, split.threshold, n_rows};
    if (split.rule == FS_NO_SPLIT) return;
    int64_t n_left;
    fs_heritage *own;
    check(fs_node_divide(b->node, rows, &n_left, &own));
    grow(b, rows, n_left, own);
    grow(b, rows + n_left, n_rows - n_left, own);
    fs_heritage_free(b->node, own);
}

int main(int argc, char **argv) {
    require(fs_interface_version() == FS_INTERFACE_VERSION, "built for another fastsplit");
    int n = argc == 3 ? atoi(argv[1]) : 0, width = argc == 3 ? atoi(argv[2]) : 0;
    require(n > 0 && width > 0, "usage: tree N_ROWS N_COLUMNS < DATA");
    size_t row_bytes = width * sizeof(float);
    float *X = calloc(n, row_bytes);
    int32_t *y = calloc(n, sizeof *y);
    uint32_t *rows = calloc(n, sizeof *rows);
    fs_column *columns = calloc(width, sizeof *columns);
    builder b = {.node = fs_node_new(WIDEST_ISA), .records = calloc(n, 2 * sizeof *b.records)};
    require(X && y && rows && columns && b.node && b.records, "out of memory");
    require(fread(X, row_bytes, n, stdin) + fread(y, sizeof *y, n, stdin) == 2 * (size_t)n,
            "too little data");

    clock_t start = clock();
    for (int j = 0; j < width; j++)
        columns[j] = (fs_column){.data = X + j, .stride = row_bytes, .type = FS_FLOAT32};
    fs_table *plain;
    check(fs_table_new(columns, width, n, &plain));
    check(fs_table_prepare_for(plain, 20, NULL, &b.table)); /* a pass for each level */
    fs_column labels = {.data = y, .stride = sizeof *y, .type = FS_INT32};
    b.objective = (fs_objective){.size = sizeof(fs_objective),
                                 .criterion = FS_GINI,
                                 .n_rows = n,
                                 .targets = &labels,
                                 .n_targets = 1};
    for (int i = 0; i < n; i++) rows[i] = i;
    b.end = b.records;
    grow(&b, rows, n, NULL);
    fprintf(stderr, "%f seconds\n", (double)(clock() - start) / CLOCKS_PER_SEC);

    for (struct record *r = b.records; r < b.end; r++)
        printf("%d %.17g %lld\n", r->feature, r->threshold, (long long)r->n_rows);
    fs_node_free(b.node);
    fs_table_free(b.table);
    fs_table_free(plain);
    free(b.records), free(columns), free(rows), free(y), free(X);
}
