/* What the network route sorts is a *tag*: a cell's leading bits, then its row's number. Rows are
 * numbered class by class, so a tag also tells the class. */
#pragma once

#include "search/read/tiles.h"
#include "search/screening.h"
#include "search/small/network_sort.h"

enum { MISSING_TAG = 0x7ffff000 };

typedef struct {
    const screen *screen;
    int32_t n_rows, number_mask;
    int32_t *positions;  /* per number, its row's position in the node */
    uint32_t *rows;      /* per number, its row */
    int32_t *class_ends; /* per class, where its numbers end */
    int32_t *amounts;    /* per addend that has any in the first limb, per number: whole units */
    vi *left, *missing;
} numbering;

typedef struct {
    block block;
    vi *tags;
    vf *gains; /* of the cut after each tag; -1 where there is none */
    vi has_missing;
    vf best, top; /* the best estimate that is surely allowed, and maybe */
} sorted_block;

/* Numbers the rows, and fills in the screen's totals. */
static void number_rows(numbering *nb, screen *sc) {
    const statistics *stats = sc->stats;
    const int32_t n = nb->n_rows, *classes = stats->addends->slots;
    int32_t *restrict ends = nb->class_ends, *restrict amounts = nb->amounts;
    int32_t *restrict positions = nb->positions;
    uint32_t *restrict rows = nb->rows;
    /* Other totals must be summed from the truncated amounts. */
    bool exact = classes && stats->whole;
    for (int32_t s = 0; s < sc->n_slots; s++)
        sc->total[s] = exact ? whole_units(stats, stats->total[s]) : 0;
    for (int32_t c = 0, start = 0; classes && c < sc->n_dims; start += stats->class_sizes[c++])
        ends[c] = start;
    for (int32_t i = 0; i < n; i++) {
        int32_t number = classes ? ends[classes[i]]++ : i;
        positions[number] = i;
        rows[number] = (uint32_t)row_at(stats->rows, i);
        if (exact && stats->weighted) amounts[number] = (int32_t)(stats->addends->amounts[i] >> 32);
    }
    for (const addend *c = stats->addends; !exact && c < stats->addends + stats->n_addends; c++) {
        if (!c->amounts) sc->total[c->base] = n;
        if (!c->amounts || c->base >= sc->n_slots) continue;
        for (int32_t number = 0; number < n; number++) {
            int32_t i = positions[number], units = whole_units(stats, c->amounts[i]);
            amounts[number] = c->amounts[i] < 0 ? -units : units;
            sc->total[addend_slot(c, i)] += units;
        }
        amounts += n;
    }
}

/* Fills `tags`, and tells whether any lane varies. In the lanes left in `doubtful`, equal tags may
 * hide different values if the bit above the number is set. */
static bool make_tags(const numbering *nb, sorted_block *sp, tile *t, vi *doubtful) {
    const int32_t n = nb->n_rows, mask = nb->number_mask;
    vi *tags = sp->tags, low = splat_int(INT32_MAX), high = splat_int(INT32_MIN), missing = {0},
       bits = {0};
    for (int32_t at = 0; at < n; at += TILE_ROWS) {
        lines floats =
            read_floats(&sp->block, some_rows((row_set){nb->rows, 0, n}, at, TILE_ROWS), t);
        for (int64_t i = 0; i < floats.count; i++) {
            vf x = line_floats(floats, i);
            vi key = tags[at + i] =
                select_ints(x == x, with_sign_of((vi)magnitude(x), (vi)x), splat_int(MISSING_TAG));
            low = min_ints(low, key);
            high = max_ints(high, key);
            bits |= key;
        }
    }
    missing = high == MISSING_TAG;
    sp->has_missing = missing & sp->block.used;
    if (!any(((low != high) | sp->block.lossy) & sp->block.used)) return false;

    /* Keys that span little keep all their bits. Others that lose any are made odd. */
    vi cut_short = (bits & mask) != 0;
    vi close = cut_short & ((high >> 1) - (low >> 1) < (1 << 28) / (mask + 1)) & ~missing;
    *doubtful = cut_short & ~close;
    for (int32_t i = 0; i < n; i++) {
        vi key = tags[i], rounded = (key | ((key & mask) + mask)) & ~mask;
        tags[i] = select_ints(close,
                              ((key & close) - (low & close)) << __builtin_popcount((unsigned)mask),
                              rounded) |
                  i;
    }
    for (int32_t i = 0; i < NETWORK_GROUP; i++) tags[n + i] = splat_int(INT32_MAX);
    return true;
}

/* The same for a prepared table, whose ranks leave no doubt. */
static bool tag_ranks(const numbering *nb, sorted_block *sp) {
    const block *b = &sp->block;
    const int32_t n = nb->n_rows;
    const uint32_t *rows = nb->rows;
    vi *tags = sp->tags, missing_ranks = splat_int(-1), varies = {0}, missing = {0};
    for (int lane = 0; lane < b->n_lanes; lane++) {
        const ranked_column *c = ranks_of(b->query, b->first + lane);
        const void *ranks = c->ranks;
        missing_ranks[lane] = c->n_values;
        WITH_WIDTH(c->width, _Pragma("GCC unroll 4") for (int32_t i = 0; i < n; i++)(
                                 (int32_t *)(tags + i))[lane] = rank_at(ranks, width, rows[i]));
    }
    const vi first = tags[0] & b->used;
    for (int32_t i = 0; i < n; i++) {
        const vi rank = tags[i] & b->used, is_missing = rank == missing_ranks;
        varies |= rank ^ first;
        missing |= is_missing;
        tags[i] = select_ints(is_missing, splat_int(MISSING_TAG),
                              rank << __builtin_popcount((unsigned)nb->number_mask)) |
                  i;
    }
    for (int32_t i = 0; i < NETWORK_GROUP; i++) tags[n + i] = splat_int(INT32_MAX);
    FOR_SET_LANES(lane, lane_bits(b->used & (varies == 0)))
        note_constant(b->query, b->first + (int32_t)lane);
    sp->has_missing = missing;
    return any(varies != 0);
}

static inline uint64_t tagged_key(const numbering *nb, const sorted_block *sp, int lane,
                                  int32_t i) {
    const int32_t tag = sp->tags[i][lane];
    if (sp->block.query->by_rank)
        return (uint64_t)tag >> __builtin_popcount((unsigned)nb->number_mask);
    return read_key(lane_column(&sp->block, lane), nb->rows[tag & nb->number_mask]);
}

/* Orders a lane's runs of equal tags by their true keys, and marks the cuts inside them. */
static void settle_ties(const numbering *nb, sorted_block *sp, int lane, item *items) {
    const int32_t mask = nb->number_mask, doubt = sp->block.lossy[lane] ? 0 : mask + 1;
    for (int32_t start = 0, end; start < nb->n_rows; start = end) {
        int32_t lead = sp->tags[start][lane] & ~mask;
        for (end = start + 1; end < nb->n_rows && sp->gains[end - 1][lane] < 0;) end++;
        if (end - start < 2 || (lead & doubt) != doubt || lead == MISSING_TAG) continue;
        for (int32_t i = start; i < end; i++)
            items[i - start] = (item){tagged_key(nb, sp, lane, i), 0, (uint32_t)sp->tags[i][lane]};
        sort_items(items, items + nb->n_rows, end - start);
        for (int32_t i = start; i < end; i++) {
            sp->tags[i][lane] = (int32_t)items[i - start].tag;
            if (i > start && items[i - start].key != items[i - start - 1].key)
                sp->gains[i - 1][lane] = 0;
        }
    }
}

/* Sets `gains` to 0 where there is a cut, and -1 elsewhere. */
static fs_status mark_cuts(worker *w, const numbering *nb, sorted_block *sp, vi doubtful) {
    const vi *tags = sp->tags, lossy = sp->block.lossy, unused = ~sp->block.used;
    const int32_t mask = nb->number_mask, n = nb->n_rows;
    const vi doubt = (doubtful | lossy) & ~unused & (mask + 1);
    vf *gains = sp->gains;
    uint32_t doubts[MAX_NETWORK_ROWS], n_doubts = 0; /* each a place << 16, plus lanes */
    for (int32_t i = 0; i + 1 < n; i++) {
        vi same = (tags[i] ^ tags[i + 1]) & ~mask;
        same = same == 0;
        gains[i] = keep(same | unused, splat(-1));
        unsigned lanes = lane_bits(same & (((tags[i] | lossy) & doubt) > 0));
        doubts[n_doubts] = (uint32_t)i << 16 | lanes;
        n_doubts += lanes != 0;
    }
    unsigned unsettled = 0;
    for (uint32_t d = 0; d < n_doubts; d++) {
        int32_t i = (int32_t)(doubts[d] >> 16);
        FOR_SET_LANES(lane, doubts[d] & 0xffff)
            unsettled |=
                (unsigned)(tagged_key(nb, sp, (int)lane, i) != tagged_key(nb, sp, (int)lane, i + 1))
                << lane;
    }
    FOR_SET_LANES(lane, unsettled) {
        item *items = RESERVE(w->scratch.items, item, 2 * n);
        if (!items) return FS_NO_MEMORY;
        settle_ties(nb, sp, (int)lane, items);
    }
    return FS_OK;
}
