/* SHAP values as integrals, with a row in each vector lane.
 *
 * Let each feature be known with chance t. At a node a known feature follows the row, and an
 * unknown one follows the weights. A feature's Shapley value is then the integral, over t from 0
 * to 1, of what knowing it adds to the mean prediction.
 *
 * Let l and r be the products of a node's feature's shares of weight, from the root to each child.
 * If the row has left the path at an earlier node of that feature, the feature is unknown: the
 * chance of going left is the left child's share, and the node adds nothing. Otherwise, with
 * f = t + (1 - t)(l + r), and a `pull` of r for a row that goes left or -l for one that goes right:
 *
 *   the chance of going left is  (1 if the row goes left, else 0) - pull (1 - t) / f
 *   the feature gets  pull / f^2 * the chance of reaching the node * (left mean - right mean)
 *
 * Chances go down the tree and means come up. Both are only ever mixed in shares that add up to 1,
 * so errors do not grow with depth as those of the classic algorithm do. */
#include "base/buffer.h"
#include "base/per_isa.h"
#include "explain/block.h"
#include "explain/job.h"

enum { TILE = 4 };

/* A finished branch. Most branches of a full tree hold few classes, and need no means for others.
 */
typedef struct {
    const double *values; /* of one of its leaves */
    uint32_t varies;      /* a bit for each output in which its leaves differ */
} branch;

typedef struct {
    shap_job *job;
    row_block block;
    vd *sums; /* by slot, then output */
    vd *stack;
    double *factors;
    const fork_plan **path;
    branch *branches;
    int64_t work;
} explainer;

/* One level of the path. Its vectors hold all the block's rows. */
typedef struct {
    vbits *follows[2]; /* the rows that take each side here, and kept to the path on this feature */
    vd *sure, *pull;   /* the two terms of the chance of going left */
    vd *chances;       /* of reaching the node; by point */
    double *doubts, *weights; /* for each point, (1 - t) / f and its weight over f^2 */
} level;

/* A trip through one tree, for some of its points and outputs. */
typedef struct {
    const tree_plan *tree;
    int64_t first_value, n_values, n_points;
    const double *points, *weights;
    vd *means; /* by finished branch, then output, then point */
    int64_t n_branches;
} pass;

#define FOR_POINTS(q) for (int64_t q = 0; q < n_points; q++)
/* Several vectors at a time share the loads of each point's factors. */
#define FOR_TILE(i) _Pragma("GCC unroll 4") for (int i = 0; i < tile; i++)

INLINE level level_at(const explainer *e, const pass *p, int64_t depth, int64_t width) {
    vd *at = e->stack + depth * (4 + p->n_points) * width;
    const int64_t per_factor = (p->n_points + HALF_LANES - 1) & -HALF_LANES;
    double *factors = e->factors + 2 * depth * per_factor;
    return (level){{(vbits *)at, (vbits *)at + width},
                   at + 2 * width,
                   at + 3 * width,
                   at + 4 * width,
                   factors,
                   factors + per_factor};
}

INLINE void find_factors(const pass *p, const fork_plan *fork, level own) {
    const double kept = fork->kept[0] + fork->kept[1];
    for (int64_t q = 0; q < p->n_points; q += HALF_LANES) {
        vd t, weight;
        memcpy(&t, p->points + q, sizeof t);
        memcpy(&weight, p->weights + q, sizeof weight);
        const vd inverse = 1 / (t + (1 - t) * kept);
        *(vd *)(own.doubts + q) = (1 - t) * inverse;
        *(vd *)(own.weights + q) = weight * (inverse * inverse);
    }
}

INLINE void send_chances(const pass *p, level from, int side, vd *to, int64_t width, int tile) {
    const int64_t n_points = p->n_points;
    const double sign = side ? -1 : 1;
    const vd *chances = from.chances;
    for (int64_t r = 0; r < width; r += tile) {
        vd sure[TILE], pull[TILE];
        FOR_TILE(i) {
            sure[i] = (double)side + sign * from.sure[r + i];
            pull[i] = sign * from.pull[r + i];
        }
        FOR_POINTS(q) {
            const double doubt = from.doubts[q];
            FOR_TILE(i) *to++ = *chances++ * (sure[i] - pull[i] * doubt);
        }
    }
}

INLINE void enter(explainer *e, const pass *p, const fork_plan *fork, int64_t width, int tile) {
    const level own = level_at(e, p, fork->depth, width);
    e->path[fork->depth] = fork;
    find_factors(p, fork, own);
    if (fork->depth)
        send_chances(p, level_at(e, p, fork->depth - 1, width), fork->side, own.chances, width,
                     tile);
    find_sides(&e->block, p->tree->tree, fork, own.follows[0], width);
    /* Without an earlier node, any mask will do. */
    const int64_t earlier = MAX(fork->earlier, 0);
    const vbits *before = level_at(e, p, earlier / 2, width).follows[0] + earlier % 2 * width;
    const uint64_t is_first = -(uint64_t)(fork->earlier < 0);
    const vd share = all_lanes(fork->left_share);
    const vd pulls[] = {all_lanes(fork->kept[1]), all_lanes(-fork->kept[0])};
    for (int64_t r = 0; r < width; r++) {
        const vbits on = before[r] | is_first, left = on & own.follows[0][r], right = on & ~left;
        own.follows[0][r] = left;
        own.follows[1][r] = right;
        own.sure[r] = (vd)((vbits)only(left, all_lanes(1)) | (vbits)only(~on, share));
        own.pull[r] = (vd)((vbits)only(left, pulls[0]) | (vbits)only(right, pulls[1]));
    }
}

/* One output of a child: its `means` if it varies, or else its `value`. */
typedef struct {
    const vd *means;
    double value;
} child;

INLINE void join(const pass *p, level own, child left, child right, vd *means, vd *sums,
                 bool left_varies, bool right_varies, int64_t width, int tile) {
    const int64_t n_points = p->n_points;
    for (int64_t r = 0, at = 0; r < width; r += tile) {
        vd sure[TILE], pull[TILE], sum[TILE];
        FOR_TILE(i) {
            sure[i] = own.sure[r + i];
            pull[i] = own.pull[r + i];
            sum[i] = (vd){0};
        }
        FOR_POINTS(q) {
            const double doubt = own.doubts[q], weight = own.weights[q];
            FOR_TILE(i) {
                const vd from = right_varies ? right.means[at] : all_lanes(right.value);
                const vd gap = (left_varies ? left.means[at] : all_lanes(left.value)) - from;
                sum[i] += own.chances[at] * (gap * weight);
                means[at++] = from + (sure[i] - pull[i] * doubt) * gap;
            }
        }
        FOR_TILE(i) sums[r + i] += pull[i] * sum[i];
    }
}

/* Credits a node's feature, and puts one finished branch in the place of its children's. */
INLINE void leave(explainer *e, pass *p, int64_t depth, int64_t width, int tile) {
    const fork_plan *fork = e->path[depth];
    const fs_tree *tree = p->tree->tree;
    const int64_t per_output = p->n_points * width, per_branch = p->n_values * per_output;
    branch sides[2];
    vd *means[2];
    for (int side = 1; side >= 0; side--) {
        const int64_t leaf = fork->leaves[side];
        sides[side] = leaf < 0 ? e->branches[--p->n_branches]
                               : (branch){tree->value + leaf * tree->n_values + p->first_value};
        means[side] = p->means + p->n_branches * per_branch;
    }
    const level own = level_at(e, p, depth, width);
    const int64_t first_output = p->tree->first_output + p->first_value;
    vd *sums = e->sums + (fork->slot * e->job->request->n_outputs + first_output) * width;
    uint32_t varies = 0;
    for (int64_t v = 0; v < p->n_values; v++, sums += width) {
        vd *out = means[0] + v * per_output;
        const child left = {out, sides[0].values[v]};
        const child right = {means[1] + v * per_output, sides[1].values[v]};
        const bool left_varies = sides[0].varies >> v & 1, right_varies = sides[1].varies >> v & 1;
        if (left_varies && right_varies)
            join(p, own, left, right, out, sums, true, true, width, tile);
        else if (left_varies)
            join(p, own, left, right, out, sums, true, false, width, tile);
        else if (right_varies)
            join(p, own, left, right, out, sums, false, true, width, tile);
        else if (left.value != right.value)
            join(p, own, left, right, out, sums, false, false, width, tile);
        else
            continue;
        varies |= 1u << v;
    }
    e->branches[p->n_branches++] = (branch){sides[0].values, varies};
}

INLINE fs_status run_pass(explainer *e, pass p, int64_t width, int tile) {
    const fork_plan *end = p.tree->forks + p.tree->n_forks;
    const int64_t cost = (p.n_points * p.n_values + 4) * (width + 4);
    p.means = e->stack + p.tree->depth * (4 + p.n_points) * width;
    vd *root = level_at(e, &p, 0, width).chances;
    for (int64_t i = 0; i < p.n_points * width; i++) root[i] = all_lanes(1);
    for (const fork_plan *fork = p.tree->forks; fork < end; fork++) {
        enter(e, &p, fork, width, tile);
        const int64_t next_depth = fork + 1 < end ? fork[1].depth : 0;
        for (int64_t depth = fork->depth; depth >= next_depth; depth--)
            leave(e, &p, depth, width, tile);
        TRY(poll_cancelled(e->job->executor, &e->work, cost));
    }
    return e->job->status;
}

static fs_status explain_tree(explainer *e, const tree_plan *tree) {
    const int64_t width = e->block.width, n_values = tree->tree->n_values;
    /* These have room for whole vectors. */
    double points[MOST_POINTS], weights[MOST_POINTS];
    for (int64_t q = 0; q < tree->n_points; q += tree->points_at_once) {
        const int64_t n_points = MIN(tree->points_at_once, tree->n_points - q);
        for (int64_t i = 0; i < MOST_POINTS; i++) {
            points[i] = tree->rule[q + MIN(i, n_points - 1)];
            weights[i] = tree->rule[tree->n_points + q + MIN(i, n_points - 1)];
        }
        for (int64_t v = e->job->plan->mirrors; v < n_values; v += tree->outputs_at_once) {
            const pass p = {tree,     v,      MIN(tree->outputs_at_once, n_values - v),
                            n_points, points, weights};
            TRY(width == 1 ? run_pass(e, p, 1, 1) : run_pass(e, p, width, TILE));
        }
    }
    return FS_OK;
}

static void write_block(const explainer *e) {
    const shap_plan *plan = e->job->plan;
    const row_block *b = &e->block;
    const int64_t n_outputs = e->job->request->n_outputs, n_lanes = b->width * HALF_LANES;
    for (int64_t i = 0; i < b->n_rows; i++) {
        double *row = e->job->request->values + (b->first + i) * b->rows->n_columns * n_outputs;
        for (int32_t slot = 0; slot < plan->n_slots; slot++) {
            const double *sums = (const double *)e->sums + slot * n_outputs * n_lanes + i;
            double *out = row + plan->slots[slot].feature * n_outputs;
            for (int64_t v = 0; v < n_outputs; v++) out[v] += sums[v * n_lanes];
            if (plan->mirrors) out[0] -= sums[n_lanes];
        }
    }
}

static int64_t vectors_for(int64_t n_rows) {
    return n_rows <= HALF_LANES ? 1 : ((n_rows - 1) / (TILE * HALF_LANES) + 1) * TILE;
}

static fs_status explain_block(explainer *e, int64_t first) {
    const shap_plan *plan = e->job->plan;
    row_block *b = &e->block;
    b->first = first;
    b->n_rows = MIN(e->job->block_rows, b->rows->n_rows - first);
    b->width = vectors_for(b->n_rows);
    const int64_t n_sums = plan->n_slots * e->job->request->n_outputs * b->width;
    read_block(b, plan);
    memset(e->sums, 0, (size_t)n_sums * sizeof(vd));
    for (int64_t i = 0; i < plan->n_trees; i++) TRY(explain_tree(e, &plan->trees[i]));
    write_block(e);
    return poll_cancelled(e->job->executor, &e->work, n_sums * LANES);
}

void WITH_ISA(explain_blocks, FS_ISA)(void *argument, int32_t index) {
    (void)index;
    shap_job *job = argument;
    const int64_t width = vectors_for(job->block_rows), n_cells = job->plan->n_slots * width;
    struct {
        buffer numbers, level_bits, sums, stack, factors, path, branches;
    } memory = {0};
    explainer e = {job,
                   {job->rows, .numbers = RESERVE(memory.numbers, vd, n_cells),
                    .level_bits = RESERVE(memory.level_bits, vbits, n_cells)},
                   RESERVE(memory.sums, vd, n_cells * job->request->n_outputs),
                   RESERVE(memory.stack, vd, job->stacked * width),
                   RESERVE(memory.factors, double, job->stacked + job->depth * LANES),
                   RESERVE(memory.path, const fork_plan *, job->depth),
                   RESERVE(memory.branches, branch, job->depth)};
    fs_status status = e.block.numbers && e.block.level_bits && e.sums && e.stack && e.factors &&
                               e.path && e.branches
                           ? FS_OK
                           : FS_NO_MEMORY;
    for (int64_t first;
         status == FS_OK &&
         (first = atomic_fetch_add(&job->next_row, job->block_rows)) < job->rows->n_rows;)
        status = explain_block(&e, first);
    if (status != FS_OK) job->status = status;
    free_buffers(&memory, sizeof memory);
}
