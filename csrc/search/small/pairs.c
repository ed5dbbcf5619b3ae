/* The pair route, for tiny nodes of a prepared table. Comparing each row with every other gives the
 * left side of the cut after it, with no sort and no branch on the data.
 *
 * A vector holds the ranks of a *quad* of four columns for LANES / 4 rows. The rows' statistics are
 * packed into a few 32-bit *words*, which are summed in place of the slots. */
#include "search/screening.h"
#include "table/row_vectors.h"

enum {
    ROWS_PER_VECTOR = LANES / 4,
    QUADS_AT_ONCE = 4,
    MOST_VECTORS = MAX_PAIRED_ROWS / ROWS_PER_VECTOR,
    MASKED_ROWS = 16
};

/* BYTE_WORDS has four slots in a word. SLOT_WORDS has one, but a target's two slots share the first
 * of their words. MASKED_WORDS is one target with whole weights: its sum, and then the weight above
 * a bit per row. */
typedef enum { BYTE_WORDS, SLOT_WORDS, MASKED_WORDS } packing;

typedef struct {
    screen screen;
    vi words[MAX_PAIRED_WORDS][MAX_PAIRED_ROWS / LANES];
    uint32_t rows[MAX_PAIRED_ROWS];
    int32_t n_rows, n_padded, n_words; /* rows are padded to fours with the first, and no weight */
    packing packing;
    bool is_plain; /* no limit or constraint can forbid a cut */
} paired_node;

typedef struct {
    vi ranks[MOST_VECTORS];
    vf gains[MOST_VECTORS]; /* of the cut after each rank; -1 where there is none */
    vi marks[MOST_VECTORS]; /* cuts with equal marks that are not 0 have equal gains */
    vi missing_ranks, has_missing;
    vf top;
    int32_t first;
} column_quad;

INLINE void pack_rows(paired_node *p, const statistics *stats) {
    screen *sc = &p->screen;
    const int32_t n = p->n_rows, n_vectors = vectors_for(n);
    const bool is_bytes = has_byte_sums(stats);
    const bool is_masked = !stats->classes && stats->whole && sc->n_slots == 3 &&
                           n <= MASKED_ROWS && stats->weight < 1 << 14;
    p->packing = is_bytes ? BYTE_WORDS : is_masked ? MASKED_WORDS : SLOT_WORDS;
    p->n_words = is_bytes ? (sc->n_slots + 3) / 4 : is_masked ? 2 : sc->n_slots;
    for (int32_t v = 0; v < n_vectors; v++) {
        const vi real = first_lanes(n - v * LANES);
        for (int32_t k = 0; k < p->n_words; k++) p->words[k][v] = (vi){0};
        for (const addend *a = stats->addends; a < stats->addends + stats->n_addends; a++) {
            if (a->base >= sc->n_slots) continue;
            const vi units =
                real & (a->amounts ? upper_halves(a->amounts + v * LANES) : splat_int(1));
            const vi slots = a->slots ? load_ints(a->slots + v * LANES) : splat_int(a->base);
            if (!stats->classes) p->words[a->base][v] = units;
            const vi placed = is_bytes ? (vi)((vu)units << (vu)(8 * (slots & 3))) : units;
            for (int32_t k = 0; stats->classes && k < p->n_words; k++)
                p->words[k][v] += placed & ((is_bytes ? slots >> 2 : slots) == k);
        }
        if (is_masked)
            p->words[0][v] = p->words[0][v] << MASKED_ROWS |
                             (real & splat_int(1) << (lane_numbers() + v * LANES));
    }
    /* The screen's totals must be the sums of what was truncated row by row. */
    for (int32_t s = 0; s < sc->n_slots; s++) {
        vi sum = {0};
        const bool is_exact = is_bytes || (is_masked && !s);
        for (int32_t v = 0; !is_exact && s < p->n_words && v < n_vectors; v++)
            sum += p->words[s][v];
        sc->total[s] = is_exact ? whole_units(stats, stats->total[s]) : sum_of_lanes(sum);
    }
}

INLINE void read_quad(const query *q, const paired_node *p, column_quad *quad, int32_t n_columns) {
    int32_t *ranks = (int32_t *)quad->ranks;
    _Alignas(four_ints) int32_t missing[4];
    for (int32_t k = 0; k < 4; k++) {
        const ranked_column c = *ranks_of(q, quad->first + MIN(k, n_columns - 1));
        missing[k] = c.n_values;
        for (int32_t i = 0; i < p->n_padded; i += 4)
            _Pragma("GCC unroll 4") for (int32_t j = i; j < i + 4; j++) ranks[4 * j + k] =
                any_rank_at(&c, p->rows[j]);
    }
    quad->missing_ranks = repeat_four(missing);
}

/* Per lane, the words of the rows whose rank is at most that of `own`, or with `equal`, just that.
 */
INLINE void sum_words(const paired_node *p, const column_quad *quad, vi own, bool equal,
                      int32_t n_words, vi *sums) {
    for (int32_t first = 0; first < n_words; first += 2) {
        const bool has_two = first + 1 < n_words;
        const int32_t *a = (const int32_t *)p->words[first],
                      *b = (const int32_t *)p->words[first + has_two];
        vi of_a = {0}, of_b = {0};
        for (int32_t i = 0; i < p->n_padded; i += 4)
            _Pragma("GCC unroll 4") for (int32_t j = i; j < i + 4; j++) {
                const vi other = repeat_four((const int32_t *)quad->ranks + 4 * j);
                const vi chosen = equal ? other == own : own + 1 > other;
                of_a += chosen & a[j];
                of_b += chosen & b[j];
            }
        sums[first] = of_a;
        if (has_two) sums[first + 1] = of_b;
    }
}

INLINE void unpack(packing how, const vi *words, int32_t n_slots, vi *group) {
    if (how == MASKED_WORDS)
        group[0] = words[0] >> MASKED_ROWS, group[1] = words[1], group[2] = (vi){0};
    for (int32_t s = 0; how != MASKED_WORDS && s < n_slots; s++)
        group[s] = how == BYTE_WORDS ? (vi)((vu)words[s / 4] >> 8 * (s % 4) & 255) : words[s];
}

/* With `plain`, there are no missing values and no limits. Returns the best sure estimates. */
INLINE vf screen_quad(const paired_node *p, const screen *sc, formula f, column_quad *quad,
                      vi highest, packing how, bool plain) {
    const int32_t n_slots = plain && f.narrow ? 2 + f.has_sums : sc->n_slots;
    const int32_t n_words = how == MASKED_WORDS ? 2 : plain && is_binary(f) ? 1 : p->n_words;
    vi words[MAX_PAIRED_WORDS], left[4 * MAX_PAIRED_WORDS], missing[4 * MAX_PAIRED_WORDS];
    const bool has_missing = !plain && any(quad->has_missing);
    if (has_missing) {
        sum_words(p, quad, quad->missing_ranks, true, n_words, words);
        unpack(how, words, n_slots, missing);
    }
    vf best = {0}, top = splat(-1);
    for (int32_t v = 0; v * ROWS_PER_VECTOR < p->n_rows; v++) {
        const vi is_cut = highest > quad->ranks[v];
        sum_words(p, quad, quad->ranks[v], false, n_words, words);
        unpack(how, words, n_slots, left);
        quad->marks[v] = plain && (how == MASKED_WORDS || n_words == 1) ? words[0] : (vi){0};
        vf sure = {0}, gain;
        if (plain) {
            gain = gain_at(sc, f, left, 1);
        } else {
            /* A missing row's own lane has the missing rows on its left twice, and is no cut. */
            for (int32_t s = 0; s < n_slots; s++) left[s] &= is_cut;
            gain = screen_cut(sc, f, left, has_missing ? missing : NULL, 1, &sure);
            best = max_floats(keep(is_cut, sure), best);
        }
        top = max_floats(quad->gains[v] = select_floats(is_cut, gain, splat(-1)), top);
    }
    quad->top = top;
    return plain ? max_floats(top, best) : best;
}

/* Returns the best sure estimates. The quad's `top` is -1 if it has no cut. */
static vf open_quad(const query *q, paired_node *p, column_quad *quad, int32_t n_columns) {
    screen *sc = &p->screen;
    read_quad(q, p, quad, n_columns);
    vi lowest = quad->ranks[0], highest = lowest;
    for (int32_t v = 1; v * ROWS_PER_VECTOR < p->n_padded; v++) {
        lowest = min_ints(quad->ranks[v], lowest);
        highest = max_ints(quad->ranks[v], highest);
    }
    ACROSS_FOURS(lowest, min_ints);
    ACROSS_FOURS(highest, max_ints);
    const vi used = (lane_numbers() & 3) < n_columns;
    const unsigned constant = lane_bits(lowest == highest);
    for (int32_t k = 0; q->constant && k < 4; k++) {
        const uint32_t feature = (uint32_t)feature_at(q, quad->first + MIN(k, n_columns - 1));
        q->constant[feature / 64] |= (uint64_t)(constant >> k & 1) << feature % 64;
    }
    quad->top = splat(-1);
    if (constant == ALL_LANES) return (vf){0};
    quad->has_missing = (highest == quad->missing_ranks) & (lowest != highest);
    highest &= used;
    for (int lane = 0; sc->monotone && lane < LANES; lane++)
        sc->directions[lane] = (float)direction_at(q, quad->first + MIN(lane & 3, n_columns - 1));
    if (p->is_plain && !any(quad->has_missing)) {
        WITH_FORMULA(sc,
                     if (f.narrow || !f.has_sums) return screen_quad(
                         p, sc, f, quad, highest, f.has_sums ? MASKED_WORDS : BYTE_WORDS, true));
    }
    WITH_FORMULA(sc, return screen_quad(p, sc, f, quad, highest, p->packing, false));
    return (vf){0};
}

/* Evaluates the cut after the rank `lower` in column `k` of the quad. */
static void evaluate_after(worker *w, const paired_node *p, const column_quad *quad, int k,
                           int32_t lower) {
    const statistics *stats = w->query->stats;
    const int32_t *ranks = (const int32_t *)quad->ranks + k, missing = quad->missing_ranks[k];
    int64_t *left = w->sweep.left;
    int32_t upper = missing;
    uint32_t on_left = 0;
    for (int32_t i = p->n_rows - 1; i >= 0; i--) {
        upper = MIN(ranks[4 * i] > lower ? ranks[4 * i] : missing, upper);
        on_left = 2 * on_left + (ranks[4 * i] <= lower);
    }
    for (const addend *each = stats->addends; each < stats->addends + stats->n_addends; each++) {
        const addend a = *each;
        FOR_SET_LANES(i, on_left) left[addend_slot(&a, i)] += addend_amount(stats, &a, i);
    }
    if (upper < missing)
        evaluate_threshold(w, (uint64_t)lower, (uint64_t)upper);
    else
        evaluate_present(w);
}

/* Evaluates the cuts that reach the cutoff, but none that must tie with an earlier one. */
static fs_status sweep_quad(worker *w, const paired_node *p, column_quad *quad, vf cutoffs,
                            int32_t whole_mark, int32_t *last_mark) {
    const statistics *stats = w->query->stats;
    const int32_t n_vectors = (p->n_rows + ROWS_PER_VECTOR - 1) / ROWS_PER_VECTOR;
    vi passed = splat_int(-1);
    for (int begun = -1;;) {
        vi next = splat_int(INT32_MAX), marks = {0};
        for (int32_t v = 0; v < n_vectors; v++) {
            const vi mark = quad->marks[v], rank = quad->ranks[v];
            const vi is_tie = (mark == *last_mark) | (mark == whole_mark - *last_mark);
            next = min_ints(
                select_ints((quad->gains[v] >= cutoffs) & (rank > passed) & ~is_tie, rank, next),
                next);
        }
        ACROSS_FOURS(next, min_ints);
        const unsigned waiting = lane_bits(next != INT32_MAX);
        const int k = waiting ? __builtin_ctz(waiting) : -1;
        if (begun >= 0 && k != begun) TRY(sweep_end(w));
        if (k < 0 || (k != begun && is_settled(w))) return FS_OK;
        if (k != begun) {
            sweep_begin(w, quad->first + (begun = k));
            w->sweep.has_missing = quad->has_missing[k];
            for (int32_t i = 0; w->sweep.has_missing && i < p->n_rows; i++)
                add_row(stats, w->sweep.missing, i,
                        ((int32_t *)quad->ranks)[4 * i + k] == quad->missing_ranks[k]);
        } else {
            memset(w->sweep.left, 0, (size_t)stats->n_slots * sizeof *w->sweep.left);
        }
        evaluate_after(w, p, quad, k, next[k]);
        const vi is_own = (lane_numbers() & 3) == k;
        for (int32_t v = 0; v < n_vectors; v++)
            marks |= quad->marks[v] & is_own & (quad->ranks[v] == next);
        const int32_t mark = (int32_t)union_of_lanes(marks);
        if (mark && !w->query->each) *last_mark = mark;
        passed = select_ints(is_own, next, passed);
    }
}

/* Two rows need no screen: as a rule, the first column that parts them settles the search. */
static fs_status part_two_rows(worker *w, int32_t first, int32_t count) {
    const query *q = w->query;
    const int64_t rows[2] = {row_at(q->stats->rows, 0), row_at(q->stats->rows, 1)};
    for (int32_t position = first; position < first + count; position++) {
        const ranked_column *c = ranks_of(q, position);
        const int32_t a = any_rank_at(c, rows[0]), b = any_rank_at(c, rows[1]);
        if (a == b) continue;
        sweep_begin(w, position);
        add_row(q->stats, w->sweep.left, b < a, 1);
        if ((w->sweep.has_missing = MAX(a, b) == c->n_values)) {
            add_row(q->stats, w->sweep.missing, a < b, 1);
            evaluate_present(w);
        } else {
            evaluate_threshold(w, (uint64_t)MIN(a, b), (uint64_t)MAX(a, b));
        }
        TRY(sweep_end(w));
        if (is_settled(w)) break;
    }
    return FS_OK;
}

fs_status search_pairs(worker *w, int32_t first, int32_t count) {
    const query *q = w->query;
    const statistics *stats = q->stats;
    const int32_t n = (int32_t)stats->rows.count;
    if (n == 2) return part_two_rows(w, first, count);
    paired_node p;
    p.n_rows = n;
    p.n_padded = (n + 3) & ~3;
    for (int32_t i = 0; i < p.n_padded; i += 4)
        _Pragma("GCC unroll 4") for (int32_t j = i; j < i + 4; j++) p.rows[j] =
            (uint32_t)row_at(stats->rows, j < n ? j : 0);
    TRY(open_screen(&p.screen, w));
    pack_rows(&p, stats);
    finish_screen(&p.screen, n + 1);
    p.is_plain = p.packing != SLOT_WORDS && is_unlimited(q);
    int32_t whole_mark = 0, last_mark = -1;
    for (int32_t i = 0; p.is_plain && i < vectors_for(n); i++)
        whole_mark += sum_of_lanes(p.words[0][i]);
    for (const int32_t end = first + count; first < end;) {
        column_quad quads[QUADS_AT_ONCE], *last = quads;
        vf best = {0};
        while (last < quads + (q->each ? 1 : QUADS_AT_ONCE) && first < end) {
            last->first = first;
            first += 4;
            best = max_floats(open_quad(q, &p, last, MIN(end - last->first, 4)), best);
            last += any(last->top >= 0);
            if (any(best > (float)(0.999 * stats->cost))) break; /* no later column may be needed */
        }
        ACROSS_FOURS(best, max_floats);
        const vf cutoffs = raise_cutoffs(w, &p.screen, best);
        for (column_quad *quad = quads; quad < last; quad++) {
            if (any(quad->top >= cutoffs))
                TRY(sweep_quad(w, &p, quad, cutoffs, whole_mark, &last_mark));
            if (is_settled(w)) return FS_OK;
        }
        TRY(count_work(w, 16 * QUADS_AT_ONCE * n));
    }
    return FS_OK;
}
