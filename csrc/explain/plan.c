#include "explain/plan.h"

#include <float.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "explain/quadrature.h"
#include "table/cells.h"

enum { MOST_STACKED = 1 << 18 };

/* A node on the way from the root to the one that is being planned. */
typedef struct {
    const fork_plan *fork;
    double reach[2];    /* each child's share of the root's weight */
    int32_t n_features; /* distinct ones, down to here */
    uint8_t side;       /* that the way takes */
} ancestor;

/* Both count from 1, with 0 for none. */
typedef struct {
    int32_t slot, depth;
} feature_use;

typedef struct {
    shap_plan *plan;
    feature_use *uses;
    buffer path;
} planner;

static void choose_test(fork_plan *fork, const fs_tree *tree) {
    fork->threshold = tree->threshold[fork->node];
    if (tree->rule[fork->node] == FS_THRESHOLD || tree->rule[fork->node] == FS_PRESENT) return;
    const fs_split split = split_at(tree, fork->node);
    if (has_limit(split.rule)) {
        fork->test = BY_LIMIT;
        fork->threshold =
            value_to_double(split.limit, split.rule == FS_NATURAL_THRESHOLD ? FS_UINT64 : FS_INT64);
        return;
    }
    int32_t count;
    const int32_t *levels = listed_levels(&split, &count);
    fork->test = BY_MASK;
    fork->mask = 0;
    for (int32_t i = 0; i < count && fork->test == BY_MASK; i++)
        if (levels[i] < LEVELS_IN_MASK)
            fork->mask |= (uint64_t)1 << levels[i];
        else
            fork->test = BY_LEVELS;
}

/* Children that both weigh nothing count alike. */
static fs_status find_shares(const fs_tree *tree, const int32_t *children, double *shares) {
    const double left = tree->weight[children[0]], right = tree->weight[children[1]];
    const double total = left + right;
    shares[0] = total > 0 ? left / total : 0.5;
    shares[1] = total > 0 ? right / total : 0.5;
    return left >= 0 && right >= 0 && total < INFINITY ? FS_OK : FS_BAD_WEIGHT;
}

static void add_leaf(shap_plan *plan, const fs_tree *tree, int64_t node, double reach,
                     double *base) {
    const double *values = tree->value + node * tree->n_values;
    for (int64_t v = 0; v < tree->n_values; v++) base[v] += reach * values[v];
    plan->mirrors = plan->mirrors && fabs(values[0] + values[1] - 1) <= 2 * DBL_EPSILON;
}

/* Forgets the nodes of the path that `node` is not below, and returns how many are left. */
static int32_t climb(planner *p, const fs_tree *tree, int32_t depth, int64_t node) {
    for (const ancestor *path = p->path.data; depth; depth--) {
        const fork_plan *fork = path[depth - 1].fork;
        if (tree->left[fork->node] == node || tree->right[fork->node] == node) break;
        p->uses[tree->feature[fork->node]].depth = (int32_t)((fork->earlier + 2) / 2);
    }
    return depth;
}

static fs_status plan_fork(planner *p, const fs_tree *tree, int32_t node, int32_t depth,
                           double *base) {
    shap_plan *plan = p->plan;
    ancestor *path = EXTEND(p->path, ancestor, depth + 1, depth);
    if (!path) return FS_NO_MEMORY;
    feature_use *use = &p->uses[tree->feature[node]];
    if (!use->slot) {
        plan->slots[plan->n_slots] = (slot_plan){tree->feature[node]};
        use->slot = ++plan->n_slots;
    }
    fork_plan *fork = &plan->forks[plan->n_forks++];
    *fork = (fork_plan){.node = node, .slot = use->slot - 1, .depth = depth, .earlier = -1};
    fork->missing_left = tree->missing_left[node];
    choose_test(fork, tree);
    plan->slots[fork->slot].has_masks |= fork->test == BY_MASK;

    double reach = 1, kept = 1, shares[2];
    path[depth] = (ancestor){fork, .n_features = !use->depth};
    if (depth) {
        ancestor *parent = &path[depth - 1];
        fork->side = parent->side = node != parent->fork->node + 1;
        reach = parent->reach[fork->side];
        path[depth].n_features += parent->n_features;
    }
    if (use->depth) {
        const ancestor *earlier = &path[use->depth - 1];
        fork->earlier = 2 * (int64_t)(use->depth - 1) + earlier->side;
        kept = earlier->fork->kept[earlier->side];
    }
    use->depth = depth + 1;

    const int32_t children[] = {tree->left[node], tree->right[node]};
    TRY(find_shares(tree, children, shares));
    fork->left_share = shares[0];
    for (int side = 0; side < 2; side++) {
        fork->kept[side] = kept * shares[side];
        path[depth].reach[side] = reach * shares[side];
        fork->leaves[side] = tree->left[children[side]] < 0 ? children[side] : -1;
        if (fork->leaves[side] >= 0)
            add_leaf(plan, tree, children[side], reach * shares[side], base);
    }
    return FS_OK;
}

/* NULL without memory. */
static const double *rule_for(shap_plan *plan, int32_t n_points) {
    double **rule = &plan->rules[n_points];
    if (!*rule && (*rule = malloc(2 * (size_t)n_points * sizeof(double))))
        find_points(n_points, *rule, *rule + n_points);
    return *rule;
}

static fs_status plan_tree(planner *p, const fs_tree *tree, int64_t first_output, double *base) {
    shap_plan *plan = p->plan;
    if (tree->n_nodes == 1) {
        add_leaf(plan, tree, 0, 1, base);
        return FS_OK;
    }
    tree_plan *own = &plan->trees[plan->n_trees++];
    *own = (tree_plan){tree, plan->forks + plan->n_forks, tree->n_nodes / 2, 0, first_output};
    int32_t depth = 0, n_features = 0;
    for (int32_t node = 0; node < tree->n_nodes; node++) {
        if (tree->left[node] < 0) continue;
        depth = climb(p, tree, depth, node);
        TRY(plan_fork(p, tree, node, depth, base));
        n_features = MAX(n_features, ((const ancestor *)p->path.data)[depth].n_features);
        depth++;
        own->depth = MAX(own->depth, depth);
    }
    climb(p, tree, depth, 0);
    own->n_points = points_for(n_features);
    const int64_t room = MOST_STACKED / own->depth;
    own->points_at_once = (int32_t)CLAMP(room, 1, MIN(own->n_points, MOST_POINTS));
    own->outputs_at_once =
        (int32_t)CLAMP(room / own->points_at_once, 1, MIN(tree->n_values, MOST_OUTPUTS));
    return (own->rule = rule_for(plan, own->n_points)) ? FS_OK : FS_NO_MEMORY;
}

fs_status make_shap_plan(const shap_request *request, int32_t n_features, shap_plan *plan) {
    const int64_t width = request->trees[0]->n_values;
    int64_t n_forks = 1; /* so that no allocation is empty */
    for (int64_t i = 0; i < request->n_trees; i++) n_forks += request->trees[i]->n_nodes / 2;
    *plan = (shap_plan){.trees = malloc((size_t)request->n_trees * sizeof(tree_plan)),
                        .forks = malloc((size_t)n_forks * sizeof(fork_plan)),
                        .slots = malloc((size_t)MIN(n_forks, n_features) * sizeof(slot_plan)),
                        .n_rules = points_for((int32_t)MIN(n_forks, n_features)) + 1,
                        .mirrors = request->are_shares && width == 2};
    plan->rules = calloc((size_t)plan->n_rules, sizeof *plan->rules);
    planner p = {plan, calloc((size_t)n_features, sizeof(feature_use))};
    fs_status status =
        plan->trees && plan->forks && plan->slots && plan->rules && p.uses ? FS_OK : FS_NO_MEMORY;
    for (int64_t i = 0; i < request->n_trees && status == FS_OK; i++) {
        const int64_t output = width == 1 ? (request->first_output + i) % request->n_outputs : 0;
        status = plan_tree(&p, request->trees[i], output, request->base + output);
    }
    free(p.uses);
    buffer_free(&p.path);
    return status;
}

void free_shap_plan(shap_plan *plan) {
    for (int32_t i = 0; plan->rules && i < plan->n_rules; i++) free(plan->rules[i]);
    free(plan->rules);
    free(plan->trees);
    free(plan->forks);
    free(plan->slots);
}
