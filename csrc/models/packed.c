#include "models/packed.h"

#include "models/bytes.h"

/* A node's first byte has its rule, or SOLE_CLASS for a leaf whose values are one 1 and zeros. */
enum {
    RULE_BITS = 7,
    SOLE_CLASS = 6,
    MISSING_LEFT = 8,
    SAW_MISSING = 16,
    INEXACT = 32,
    HAS_LIMIT = 64,
    IS_ODD = 128
};
/* If it is odd, a second byte tells which of these are stored, and not implied. */
enum { OWN_ROWS = 1, OWN_WEIGHT = 2, OWN_ZEROS = 4, OWN_NARROW = 8, OWN_CUT = 16 };

/* An inner node's children, and what they imply. */
typedef struct {
    int64_t left, right;
    const double *left_values, *right_values;
    double left_share, right_share;
} family;

INLINE family family_of(const fs_tree *t, int64_t node) {
    const int64_t left = node + 1, right = t->right[node];
    return (family){left,
                    right,
                    t->value + left * t->n_values,
                    t->value + right * t->n_values,
                    t->weight[left] / t->weight[node],
                    t->weight[right] / t->weight[node]};
}

INLINE int64_t implied_rows(const fs_tree *t, int64_t node) {
    return (int64_t)((uint64_t)t->n_samples[node + 1] + (uint64_t)t->n_samples[t->right[node]]);
}

INLINE double implied_weight(const fs_tree *t, int64_t node) {
    return t->weight[node + 1] + t->weight[t->right[node]];
}

INLINE bool are_zeros(family f, int64_t v) {
    return !(bits_of(f.left_values[v]) | bits_of(f.right_values[v]));
}

INLINE double implied_value(family f, int64_t v) {
    return f.left_share * f.left_values[v] + f.right_share * f.right_values[v];
}

/* Under Gini and squared error, this times the number of targets is the gain. */
INLINE double implied_gain(const fs_tree *t, family f) {
    double squares = 0;
    for (int64_t v = 0; v < t->n_values; v++)
        squares += (f.left_values[v] - f.right_values[v]) * (f.left_values[v] - f.right_values[v]);
    return f.left_share * f.right_share * squares;
}

INLINE double implied_impurity(const fs_tree *t, int64_t node, family f) {
    return f.left_share * t->impurity[f.left] + f.right_share * t->impurity[f.right] +
           t->gain[node];
}

INLINE float implied_narrow(const fs_tree *t, int64_t node) {
    return t->rule[node] == FS_LEVELS ? NAN : (float)t->threshold[node];
}

static int oddities(const fs_tree *t, int64_t node) {
    const float narrow = implied_narrow(t, node), own = t->narrow[node];
    int found = (narrow == narrow ? bits_of(own) != bits_of(narrow) : own == own) ? OWN_NARROW : 0;
    if (t->rule[node] == FS_NO_SPLIT)
        return found |
               (bits_of(t->threshold[node]) | bits_of(t->gain[node]) | t->precision[node] ? OWN_CUT
                                                                                          : 0);
    const family f = family_of(t, node);
    for (int64_t v = 0; v < t->n_values; v++)
        found |= are_zeros(f, v) & (bits_of(t->value[node * t->n_values + v]) != 0) ? OWN_ZEROS : 0;
    return found | (t->n_samples[node] != implied_rows(t, node) ? OWN_ROWS : 0) |
           (bits_of(t->weight[node]) != bits_of_guess(implied_weight(t, node)) ? OWN_WEIGHT : 0);
}

INLINE void put_leaf(uint8_t **out, const fs_tree *t, int64_t node, int32_t sole_class, int odd) {
    put_count(out, (uint64_t)t->n_samples[node]);
    put_number(out, t->weight[node], 0);
    if (sole_class >= 0) put_count(out, (uint64_t)sole_class);
    for (int64_t v = 0; sole_class < 0 && v < t->n_values; v++)
        put_number(out, t->value[node * t->n_values + v], t->weight[node]);
    if (odd & OWN_CUT) put_number(out, t->gain[node], 0);
    put_number(out, t->impurity[node], 0);
}

INLINE void get_leaf(reader *in, fs_tree *t, int64_t node, bool is_sole, int odd) {
    double *values = t->value + node * t->n_values;
    t->left[node] = t->right[node] = t->feature[node] = -1;
    t->n_samples[node] = (int64_t)get_count(in);
    t->weight[node] = get_number(in, 0);
    const uint64_t sole_class = is_sole ? get_count(in) : 0;
    if (sole_class >= (uint64_t)t->n_values)
        in->has_failed = true;
    else if (is_sole)
        values[sole_class] = 1;
    for (int64_t v = 0; !is_sole && v < t->n_values && !in->has_failed; v++)
        values[v] = get_number(in, t->weight[node]);
    if (odd & OWN_CUT) t->gain[node] = get_number(in, 0);
    t->impurity[node] = get_number(in, 0);
}

INLINE void put_inner(uint8_t **out, const fs_tree *t, int64_t node, int odd, double gain_scale) {
    put_count(out, (uint64_t)t->feature[node]);
    if (odd & OWN_ROWS) put_count(out, (uint64_t)t->n_samples[node]);
    if (odd & OWN_WEIGHT) put_miss(out, t->weight[node], implied_weight(t, node));
    const family f = family_of(t, node);
    for (int64_t v = 0; v < t->n_values; v++)
        if (odd & OWN_ZEROS || !are_zeros(f, v))
            put_miss(out, t->value[node * t->n_values + v], implied_value(f, v));
    put_miss(out, t->gain[node], implied_gain(t, f) * gain_scale);
    put_miss(out, t->impurity[node], implied_impurity(t, node, f));
}

INLINE void get_inner(reader *in, fs_tree *t, int64_t node, int odd, double gain_scale) {
    t->feature[node] = (int32_t)get_count(in);
    t->n_samples[node] = odd & OWN_ROWS ? (int64_t)get_count(in) : implied_rows(t, node);
    t->weight[node] = odd & OWN_WEIGHT
                          ? get_miss(in, implied_weight(t, node))
                          : (fs_value){.natural = bits_of_guess(implied_weight(t, node))}.real;
    const family f = family_of(t, node);
    for (int64_t v = 0; v < t->n_values; v++)
        if (odd & OWN_ZEROS || !are_zeros(f, v))
            t->value[node * t->n_values + v] = get_miss(in, implied_value(f, v));
    t->gain[node] = get_miss(in, implied_gain(t, f) * gain_scale);
    t->impurity[node] = get_miss(in, implied_impurity(t, node, f));
}

/* Each level is stored as its distance from the one before. */
static void put_levels(uint8_t **out, const fs_split *split) {
    put_count(out, (uint64_t)split->n_left_levels), put_count(out, (uint64_t)split->n_right_levels);
    for (int64_t i = 0; i < (int64_t)split->n_left_levels + split->n_right_levels; i++)
        put_count(out,
                  zigzag((uint64_t)split->levels[i] - (i ? (uint64_t)split->levels[i - 1] : 0)));
}

/* They go before the `*n_free`-th place. */
INLINE void get_levels(reader *in, fs_tree *t, int64_t node, int64_t *n_free) {
    const uint64_t n_left = get_count(in), n_right = get_count(in);
    if (n_left > (uint64_t)*n_free || n_right > (uint64_t)*n_free - n_left) {
        in->has_failed = true;
        return;
    }
    t->level_ends[2 * node] -= (int64_t)n_right;
    *n_free -= (int64_t)(n_left + n_right);
    for (uint64_t i = 0, level = 0; i < n_left + n_right; i++)
        t->levels[(uint64_t)*n_free + i] = (int32_t)(level += unzigzag(get_count(in)));
}

static double gain_scale_of(const fs_tree *t) {
    const int64_t n_targets =
        t->n_nodes > 1 ? nearest_whole(implied_gain(t, family_of(t, 0)) / t->gain[0]) : 1;
    return 1 / (double)MAX(n_targets, 1);
}

int64_t pack_tree(const fs_tree *given, buffer *room) {
    fs_tree own; /* local, so that writing bytes does not make it be read again */
    const fs_tree *t = memcpy(&own, given, offsetof(fs_tree, walker));
    const double gain_scale = gain_scale_of(t);
    int64_t size = 0;
    for (int64_t node = t->n_nodes; node--;) {
        const fs_split split = t->rule[node] == FS_LEVELS ? split_at(given, node) : (fs_split){0};
        const int64_t n_numbers = 16 + t->n_values + split.n_left_levels + split.n_right_levels;
        uint8_t *start = EXTEND(*room, uint8_t, size + MOST_NUMBER_BYTES * n_numbers, size), *out;
        if (!start) return -1;
        out = start + size;
        if (!size) put_number(&out, gain_scale, 0);
        const bool is_leaf = t->rule[node] == FS_NO_SPLIT, has_limit = t->limit && t->limit[node];
        const int32_t sole_class = is_leaf ? sole_class_of(t, node) : -1;
        const int odd = oddities(t, node);
        put_fixed(&out,
                  (sole_class >= 0 ? SOLE_CLASS : t->rule[node]) |
                      MISSING_LEFT * !!t->missing_left[node] |
                      SAW_MISSING * !!t->saw_missing[node] | INEXACT * !t->exact[node] |
                      HAS_LIMIT * has_limit | IS_ODD * !!odd,
                  1);
        if (odd) put_fixed(&out, (uint64_t)odd, 1);
        is_leaf ? put_leaf(&out, t, node, sole_class, odd)
                : put_inner(&out, t, node, odd, gain_scale);
        if (!is_leaf || odd & OWN_CUT)
            put_number(&out, t->threshold[node], 2), put_fixed(&out, t->precision[node], 1);
        if (odd & OWN_NARROW) put_float(&out, t->narrow[node]);
        if (has_limit) put_count(&out, zigzag((uint64_t)t->limit[node]));
        if (t->rule[node] == FS_LEVELS) put_levels(&out, &split);
        size = out - start;
    }
    return size;
}

bool unpack_tree(const uint8_t *bytes, int64_t n_bytes, fs_tree *given) {
    fs_tree own, *t = memcpy(&own, given, offsetof(fs_tree, walker));
    reader in = {bytes, bytes + n_bytes};
    const double gain_scale = get_number(&in, 0);
    int64_t n_free = t->n_levels;
    /* Until a node gets its parent, `left` has where the next subtree starts. */
    for (int64_t node = t->n_nodes - 1; node >= 0 && !in.has_failed; node--) {
        const int head = (int)get_fixed(&in, 1), odd = head & IS_ODD ? (int)get_fixed(&in, 1) : 0,
                  rule = head & RULE_BITS;
        const bool is_leaf = rule == FS_NO_SPLIT || rule == SOLE_CLASS;
        t->rule[node] = (uint8_t)(is_leaf ? FS_NO_SPLIT : rule);
        t->missing_left[node] = !!(head & MISSING_LEFT),
        t->saw_missing[node] = !!(head & SAW_MISSING), t->exact[node] = !(head & INEXACT);
        if (is_leaf) {
            get_leaf(&in, t, node, rule == SOLE_CLASS, odd);
        } else {
            if (node + 1 == t->n_nodes || t->left[node + 1] == t->n_nodes) return false;
            t->right[node] = t->left[node + 1];
            get_inner(&in, t, node, odd, gain_scale);
        }
        t->left[node] = is_leaf ? (int32_t)node + 1 : t->left[t->right[node]];
        if (!is_leaf || odd & OWN_CUT)
            t->threshold[node] = get_number(&in, 2),
            t->precision[node] = (uint8_t)get_fixed(&in, 1);
        t->narrow[node] = odd & OWN_NARROW ? get_float(&in) : implied_narrow(t, node);
        if (head & HAS_LIMIT) t->limit[node] = (int64_t)unzigzag(get_count(&in));
        if (t->n_levels) t->level_ends[2 * node] = t->level_ends[2 * node + 1] = n_free;
        if (rule == FS_LEVELS) get_levels(&in, t, node, &n_free);
    }
    for (int64_t node = 0; node < t->n_nodes; node++)
        t->left[node] = t->rule[node] == FS_NO_SPLIT ? -1 : (int32_t)node + 1;
    return !in.has_failed && in.next == in.end && !n_free;
}
