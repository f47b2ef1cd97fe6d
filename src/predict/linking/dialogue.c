#include "predict/linking/dialogue.h"

#include <math.h>

#include "base/array.h"

enum { MOST_OPTIONS = 16 };

/* Votes, beside the model's one. People take turns, answer whoever spoke to them, and are called by
 * name. */
static const double by_turns = 0.7, by_reply = 0.5, by_name = 1.5, unlikely = -1, impossible = -9;

typedef enum { SPEAKER, LISTENER, ROLES } role;

static const char *const pronouns[ROLES] = {
    " i me my mine myself ", " you your yours yourself thou thee thy thine thyself "};

typedef struct {
    const sl_linked_spans *spans;
    const sl_quotations *quotations;
    sl_set *sets;
} dialogue;

/* Votes for who has a role. */
typedef struct {
    int32_t roots[MOST_OPTIONS];
    double votes[MOST_OPTIONS];
    int count;
    double nobody; /* for someone new */
} ballot;

static bool is_mention(const sl_evidence *evidence) {
    return evidence->is_found || evidence->candidates[0].is_link;
}

static bool has_role(const dialogue *d, int32_t span, role own) {
    const sl_evidence *evidence = &d->spans->evidence[span];
    return d->quotations->is_spoken[span] && evidence->claimant < 0 &&
           sl_span_is(d->spans, span, pronouns[own]) && (own == SPEAKER || is_mention(evidence));
}

static int32_t first_in_role(const dialogue *d, const sl_turn *turn, role own) {
    for (int32_t span = turn->first; span < turn->end; span++)
        if (has_role(d, span, own))
            return span;
    return -1;
}

void sl_join_voices(const sl_linked_spans *spans, const sl_quotations *quotations, sl_set *sets,
                    bool *is_settled) {
    const dialogue d = {spans, quotations, sets};
    for (int64_t i = 0; i < quotations->count; i++) {
        const sl_turn *turn = &quotations->turns[i];
        for (role own = SPEAKER; own < ROLES; own++) {
            int32_t first =
                own == SPEAKER && turn->tag >= 0 ? turn->tag : first_in_role(&d, turn, own);
            for (int32_t span = turn->first; span < turn->end; span++)
                is_settled[span] |= has_role(&d, span, own) && sl_sets_link(sets, span, first);
        }
    }
}

void sl_join_narrator(const sl_linked_spans *spans, const sl_quotations *quotations, sl_set *sets,
                      bool *is_settled) {
    for (int32_t span = 0, latest = -1; span < spans->count; span++) {
        const sl_evidence *evidence = &spans->evidence[span];
        if (quotations->is_quoted[span] || evidence->claimant >= 0 ||
            !sl_span_is(spans, span, pronouns[SPEAKER]) || !is_mention(evidence))
            continue;
        sl_candidate best = evidence->candidates[0];
        if (latest >= 0 && best.is_link && quotations->is_quoted[best.span])
            is_settled[span] = sl_sets_link(sets, span, latest);
        latest = span;
    }
}

/* For the span's entity, unless it is -1. */
static void vote(const dialogue *d, ballot *b, int32_t span, double votes) {
    if (span < 0)
        return;
    int32_t root = sl_set_root(d->sets, span);
    int at = 0;
    while (at < b->count && b->roots[at] != root)
        at++;
    if (at == MOST_OPTIONS)
        return;
    b->count += at == b->count;
    b->roots[at] = root;
    b->votes[at] += votes;
}

/* The model has one vote, shared as the turn's pronouns share what they do not give each other. */
static ballot models_ballot(const dialogue *d, const sl_turn *turn, role own) {
    ballot b = {0};
    double total = 0;
    for (int32_t span = turn->first; span < turn->end; span++) {
        const sl_evidence *evidence = &d->spans->evidence[span];
        if (!has_role(d, span, own))
            continue;
        b.nobody += evidence->none;
        total += evidence->none;
        for (int i = 0; i < SL_CANDIDATES; i++) {
            sl_candidate other = evidence->candidates[i];
            if (!other.is_link || sl_set_root(d->sets, other.span) == sl_set_root(d->sets, span))
                continue;
            vote(d, &b, other.span, other.probability);
            total += other.probability;
        }
    }
    total = fmax(total, 1e-9);
    for (int i = 0; i < b.count; i++)
        b.votes[i] /= total;
    b.nobody /= total;
    return b;
}

/* As in "Well, Nora, ...". */
static bool is_called(const sl_linked_spans *spans, int32_t span) {
    const sl_document *document = spans->document;
    const sl_attributes *attributes = sl_attributes_of(spans, span);
    int32_t before = spans->mentions[span].start - 1, after = spans->mentions[span].end + 1;
    if (spans->evidence[span].name < 0 || sl_word_is(document, before + 1, " poor the ") ||
        (attributes && !sl_is_one_person(attributes)))
        return false;
    if (sl_word_is(document, before, " , "))
        return sl_word_is(document, after, " , . ! ? ; ");
    return sl_word_is(document, after, " , ") &&
           (!sl_has_letter_or_digit(document, before) ||
            sl_word_is(document, before, " dear dearest oh "));
}

static int32_t one_called(const dialogue *d, const sl_turn *turn) {
    for (int32_t span = turn->first; span < turn->end; span++)
        if (d->quotations->is_spoken[span] && is_called(d->spans, span))
            return span;
    return -1;
}

/* Links the span, if there is one, to the best option that it can be. Returns a span of that
 * entity, or -1. */
static int32_t elect(const dialogue *d, ballot *b, int32_t span) {
    for (;;) {
        int best = -1;
        for (int i = 0; i < b->count; i++)
            if (b->votes[i] > (best < 0 ? b->nobody : b->votes[best]))
                best = i;
        if (best < 0)
            return span;
        if (span < 0 || sl_sets_link(d->sets, span, b->roots[best]))
            return b->roots[best];
        b->votes[best] = -1;
    }
}

static bool is_known(const dialogue *d, const sl_turn *turn, int32_t span) {
    int32_t root = sl_set_root(d->sets, span);
    return d->sets[root].is_named || (root < turn->first && root != turn->tag);
}

/* Whether the model itself takes a tag's subject for its "I", whose links then are its own. */
static bool links_to_speech(const dialogue *d, int32_t tag) {
    sl_candidate best = d->spans->evidence[tag].candidates[0];
    return best.is_link && sl_set_root(d->sets, best.span) == sl_set_root(d->sets, tag);
}

/* `before` has the roles in the turn that this one replies to. */
static int32_t find_speaker(const dialogue *d, const sl_turn *turn, const int32_t before[ROLES],
                            int32_t called) {
    int32_t own = turn->tag >= 0 ? turn->tag : first_in_role(d, turn, SPEAKER);
    if (own >= 0 && (is_known(d, turn, own) || (turn->tag >= 0 && !links_to_speech(d, own))))
        return own;
    ballot b = models_ballot(d, turn, SPEAKER);
    if (turn->tag < 0) {
        vote(d, &b, before[LISTENER], by_turns);
        vote(d, &b, before[SPEAKER], unlikely);
    }
    vote(d, &b, called, unlikely);
    return elect(d, &b, own);
}

static int32_t find_listener(const dialogue *d, const sl_turn *turn, const int32_t before[ROLES],
                             int32_t called, int32_t speaker) {
    const sl_turn *next = turn + 1;
    int32_t own = first_in_role(d, turn, LISTENER);
    ballot b = models_ballot(d, turn, LISTENER);
    vote(d, &b, called, by_name);
    vote(d, &b, before[SPEAKER], by_turns);
    if (next < d->quotations->turns + d->quotations->count && next->is_reply)
        vote(d, &b, next->tag, by_reply);
    vote(d, &b, speaker, impossible);
    return elect(d, &b, own);
}

void sl_link_voices(const sl_linked_spans *spans, const sl_quotations *quotations, sl_set *sets) {
    const dialogue d = {spans, quotations, sets};
    int32_t roles[ROLES] = {-1, -1};
    for (int64_t i = 0; i < quotations->count; i++) {
        const sl_turn *turn = &quotations->turns[i];
        if (!turn->is_reply)
            roles[SPEAKER] = roles[LISTENER] = -1;
        int32_t called = one_called(&d, turn), speaker = find_speaker(&d, turn, roles, called);
        roles[LISTENER] = find_listener(&d, turn, roles, called, speaker);
        roles[SPEAKER] = speaker;
    }
}
