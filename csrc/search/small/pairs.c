/* The pair route, for tiny nodes of a prepared table. Comparing each row with every other gives the
 * left side of the cut after it, with no sort and no branch on the data.
 *
 * There is a lane per row. The rows' statistics are packed into a few 32-bit *words*, which are
 * summed in place of the slots. */
#include "search/read/rows.h"
#include "search/screening.h"

enum { COLUMNS_AT_ONCE = 16, MOST_VECTORS = MAX_PAIRED_ROWS / LANES, MASKED_ROWS = 16 };

/* BYTE_WORDS has four slots in a word. SLOT_WORDS has one, but a target's two slots share the first
 * of their words. MASKED_WORDS is one target with whole weights: the weight above a bit per row,
 * and then the sum. */
typedef enum { BYTE_WORDS, SLOT_WORDS, MASKED_WORDS } packing;

typedef struct {
    screen screen;
    vi words[MAX_PAIRED_WORDS][MOST_VECTORS];
    vi rows[MOST_VECTORS]; /* filled up with the first, which then has no weight */
    int32_t n_rows, n_vectors, n_words;
    packing packing;
    bool is_plain;  /* no limit or constraint can forbid a cut */
    bool has_marks; /* cuts whose first words are equal, or add up to `whole_mark`, must tie */
    int32_t whole_mark, last_mark;
} paired_node;

typedef struct {
    vi ranks[MOST_VECTORS], marks[MOST_VECTORS];
    vf gains[MOST_VECTORS]; /* of the cut after each rank; -1 where there is none */
    vf top;
    int32_t position;
    bool has_missing;
} paired_column;

INLINE void pack_classes(paired_node *p, const statistics *stats) {
    screen *sc = &p->screen;
    const addend a = *stats->addends;
    p->packing = BYTE_WORDS;
    p->n_words = (sc->n_slots + 3) / 4;
    p->has_marks = p->n_words == 1;
    for (int32_t v = 0; v < p->n_vectors; v++) {
        const vi real = first_lanes(p->n_rows - v * LANES), slots = load_ints(a.slots + v * LANES);
        const vi units = real & (a.amounts ? upper_halves(a.amounts + v * LANES) : splat_int(1));
        const vi placed = (vi)((vu)units << (vu)(8 * (slots & 3)));
        for (int32_t k = 0; k < p->n_words; k++) p->words[k][v] = placed & (slots >> 2 == k);
        if (sc->rows_slot >= 0)
            p->words[sc->rows_slot / 4][v] += real & 1 << 8 * (sc->rows_slot % 4);
    }
    for (int32_t s = 0; s < sc->n_slots; s++) sc->total[s] = whole_units(stats, stats->total[s]);
}

INLINE void pack_slots(paired_node *p, const statistics *stats) {
    screen *sc = &p->screen;
    const bool is_masked = !stats->classes && stats->whole && sc->n_slots == 3;
    p->packing = is_masked ? MASKED_WORDS : SLOT_WORDS;
    p->n_words = is_masked ? 2 : sc->n_slots;
    p->has_marks = is_masked && p->n_rows <= MASKED_ROWS;
    vi totals[MAX_PAIRED_WORDS] = {0};
    for (int32_t v = 0; v < p->n_vectors; v++) {
        const vi real = first_lanes(p->n_rows - v * LANES);
        for (int32_t k = 0; !is_masked && k < p->n_words; k++) p->words[k][v] = (vi){0};
        for (const addend *a = stats->addends; a < stats->addends + stats->n_addends; a++) {
            if (a->base >= sc->n_slots) continue;
            const vi units =
                real & (a->amounts ? upper_halves(a->amounts + v * LANES) : splat_int(1));
            if (!a->slots) p->words[a->base][v] = units;
            for (int32_t k = 0; a->slots && k < p->n_words; k++)
                p->words[k][v] += units & (load_ints(a->slots + v * LANES) == k);
        }
        /* The screen's totals must be the sums of what was truncated row by row. */
        for (int32_t k = 0; k < p->n_words; k++) totals[k] += p->words[k][v];
        if (is_masked) p->words[0][v] <<= MASKED_ROWS;
        if (p->has_marks) p->words[0][v] |= real & splat_int(1) << (lane_numbers() + v * LANES);
    }
    sc->total[sc->n_slots - 1] = 0;
    for (int32_t k = 0; k < p->n_words; k++) sc->total[k] = sum_of_lanes(totals[k]);
}

/* Per lane, the words of the rows whose rank is below `limit`. */
INLINE void sum_words(const paired_node *p, const paired_column *c, vi limit, int32_t n_words,
                      vi *sums) {
    for (int32_t first = 0; first < n_words; first += 2) {
        const bool has_two = first + 1 < n_words;
        const int32_t *a = (const int32_t *)p->words[first],
                      *b = (const int32_t *)p->words[first + has_two];
        vi of_a = {0}, of_b = {0};
        int64_t i = 0;
        do {
            _Pragma("GCC unroll 4") for (int64_t j = i; j < i + 4; j++) {
                const vi chosen = limit > ((const int32_t *)c->ranks)[j];
                of_a += chosen & a[j];
                of_b += chosen & b[j];
            }
        } while ((i += 4) < p->n_rows);
        sums[first] = of_a;
        if (has_two) sums[first + 1] = of_b;
    }
}

INLINE void unpack(packing how, const vi *words, int32_t n_slots, vi *group) {
    if (how == MASKED_WORDS)
        group[0] = words[0] >> MASKED_ROWS, group[1] = words[1], group[2] = (vi){0};
    for (int32_t s = 0; how != MASKED_WORDS && s < MAX(n_slots, 1); s++)
        group[s] = how == BYTE_WORDS ? (vi)((vu)words[s / 4] >> 8 * (s % 4) & 255) : words[s];
}

/* With `plain`, there are no missing values and no limits. Returns the best sure estimates. */
INLINE vf screen_column(const paired_node *p, const screen *sc, formula f, paired_column *c,
                        vi highest, int32_t n_vectors, bool plain) {
    const packing how = !plain ? p->packing : f.has_sums ? MASKED_WORDS : BYTE_WORDS;
    const int32_t n_slots = plain && f.narrow ? 2 + f.has_sums : sc->n_slots;
    const int32_t n_words = plain && f.narrow ? 1 + f.has_sums : p->n_words;
    vi words[MAX_PAIRED_WORDS], left[4 * MAX_PAIRED_WORDS], missing[4 * MAX_PAIRED_WORDS];
    const bool has_missing = !plain && c->has_missing;
    if (has_missing) {
        sum_words(p, c, highest, n_words, words);
        unpack(how, words, n_slots, missing);
        for (int32_t s = 0; s < n_slots; s++) missing[s] = sc->total[s] - missing[s];
    }
    vf best = {0}, top = splat(-1);
    for (int32_t v = 0; v < n_vectors; v++) {
        const vi is_cut = highest > c->ranks[v];
        sum_words(p, c, c->ranks[v] + 1, n_words, words);
        unpack(how, words, n_slots, left);
        c->marks[v] = plain && p->has_marks ? words[0] : (vi){0};
        vf sure = {0}, gain;
        if (plain) {
            gain = gain_at(sc, f, left, 1);
        } else {
            /* A missing row's own lane has the missing rows on its left twice, and is no cut. */
            for (int32_t s = 0; s < n_slots; s++) left[s] &= is_cut;
            gain = screen_cut(sc, f, left, has_missing ? missing : NULL, 1, &sure);
            best = max_floats(keep(is_cut, sure), best);
        }
        top = max_floats(c->gains[v] = select_floats(is_cut, gain, splat(-1)), top);
    }
    c->top = top;
    return plain ? top : best;
}

static vf screen_any_column(const query *q, paired_node *p, paired_column *c, vi highest) {
    screen *sc = &p->screen;
    if (sc->monotone) sc->directions = splat((float)direction_at(q, c->position));
    WITH_FORMULA(sc, return screen_column(p, sc, f, c, highest, p->n_vectors, false));
    return (vf){0};
}

/* Screens columns from `*next` on, as many as suit one batch. Returns the best sure estimates. */
INLINE vf fill_batch(const query *q, paired_node *p, formula f, int32_t n_vectors, int32_t *next,
                     int32_t end, paired_column **batch_end) {
    const screen *sc = &p->screen;
    const float enough = (float)(0.999 * q->stats->cost); /* no later column may then be needed */
    paired_column *c = *batch_end, *const full = c + (q->each ? 1 : COLUMNS_AT_ONCE);
    vf best = {0};
    int32_t position = *next;
    for (; position < end && c < full && !any(best > enough); position++) {
        const ranked_column *ranked = ranks_of(q, position);
        vi highest = {0};
        for (int32_t v = 0; v < n_vectors; v++) {
            c->ranks[v] = any_ranks_at(ranked, (const uint32_t *)&p->rows[v]);
            highest = max_ints(c->ranks[v], highest);
        }
        ACROSS_LANES(highest, max_ints);
        vi varies = {0};
        for (int32_t v = 0; v < n_vectors; v++) varies |= highest > c->ranks[v];
        if (!any(varies)) {
            note_constant(q, position);
            continue;
        }
        c->position = position;
        c->has_missing = highest[0] == ranked->n_values;
        best = max_floats(p->is_plain && !c->has_missing && (f.narrow || !f.has_sums)
                              ? screen_column(p, sc, f, c, highest, n_vectors, true)
                              : screen_any_column(q, p, c, highest),
                          best);
        c++;
    }
    *next = position;
    *batch_end = c;
    return best;
}

/* Adds the rows whose bits are set in `chosen`. */
INLINE void sum_rows(const statistics *stats, uint32_t chosen, int64_t *restrict group) {
    for (const addend *each = stats->addends; each < stats->addends + stats->n_addends; each++) {
        const addend a = *each;
        FOR_SET_LANES(i, chosen) group[addend_slot(&a, i)] += addend_amount(stats, &a, i);
    }
}

/* Evaluates the cuts that reach the cutoff, but none that must tie with an earlier one. */
INLINE fs_status sweep_paired(worker *w, paired_node *p, const paired_column *c, float cutoff) {
    const statistics *stats = w->query->stats;
    const uint32_t all = UINT32_MAX >> (32 - p->n_rows);
    const int32_t missing = ranks_of(w->query, c->position)->n_values;
    uint32_t passed = 0;
    for (int32_t lower = -1;;) {
        vi next = splat_int(INT32_MAX), upper = splat_int(missing), marks = {0};
        for (int32_t v = 0; v < p->n_vectors; v++) {
            const vi mark = c->marks[v], rank = c->ranks[v];
            const vi is_tie = (mark == p->last_mark) | (mark == p->whole_mark - p->last_mark);
            next = min_ints(
                select_ints((c->gains[v] >= cutoff) & (rank > lower) & ~is_tie, rank, next), next);
        }
        if (!any(next != INT32_MAX)) return passed ? sweep_end(w) : FS_OK;
        lower = least_int(next);
        uint32_t on_left = 0, absent = 0;
        for (int32_t v = 0; v < p->n_vectors; v++) {
            const vi rank = c->ranks[v];
            on_left |= lane_bits(rank <= lower) << v * LANES;
            absent |= lane_bits(rank == missing) << v * LANES;
            upper = min_ints(select_ints(rank > lower, rank, upper), upper);
            marks |= c->marks[v] & (rank == lower);
        }
        if (!passed) {
            sweep_begin(w, c->position);
            if ((w->sweep.has_missing = absent)) sum_rows(stats, absent & all, w->sweep.missing);
        }
        const int32_t mark = (int32_t)union_of_lanes(marks);
        if (mark && p->packing == BYTE_WORDS)
            for (int32_t s = 0; s < stats->n_slots; s++)
                w->sweep.left[s] = (mark >> 8 * s & 255) * one_row(stats);
        else
            sum_rows(stats, on_left & ~passed & all, w->sweep.left);
        passed = on_left;
        if (mark && !w->query->each) p->last_mark = mark;
        if (least_int(upper) < missing)
            evaluate_threshold(w, (uint64_t)lower, (uint64_t)least_int(upper));
        else
            evaluate_present(w);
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
    screen *sc = &p.screen;
    p.n_rows = n;
    p.n_vectors = vectors_for(n);
    pad_rows(stats->rows, p.rows);
    TRY(open_screen(sc, w));
    has_byte_sums(stats) ? pack_classes(&p, stats) : pack_slots(&p, stats);
    finish_screen(sc, n * stats->n_labels + 1);
    p.is_plain = p.packing != SLOT_WORDS && is_unlimited(q);
    vi marks = {0};
    for (int32_t v = 0; v < p.n_vectors; v++) marks += p.words[0][v];
    p.whole_mark = p.has_marks ? sum_of_lanes(marks) : 0;
    p.last_mark = -1;
    for (const int32_t end = first + count; first < end;) {
        paired_column batch[COLUMNS_AT_ONCE], *last = batch;
        vf best = {0};
        WITH_FORMULA(sc, best = p.n_vectors == 1
                                    ? fill_batch(q, &p, f, 1, &first, end, &last)
                                    : fill_batch(q, &p, f, p.n_vectors, &first, end, &last));
        if (q->each) w->sweep.to_beat = 0;
        w->sweep.to_beat = MAX(w->sweep.to_beat, at_least(sc, greatest_lane(best)));
        const float cutoff = cutoff_for(sc, w->sweep.to_beat);
        for (const paired_column *c = batch; c < last; c++) {
            if (!any(c->top >= cutoff)) continue;
            TRY(sweep_paired(w, &p, c, cutoff));
            if (is_settled(w)) return FS_OK;
        }
        TRY(count_work(w, 4 * COLUMNS_AT_ONCE * n));
    }
    return FS_OK;
}
