#include "data/read/brackets.h"

#include <stdlib.h>

#include "base/array.h"

enum { STILL_OPEN = -2 }; /* -1 is the end of a mention that closes before the first word */

/* In arrays that double, with its label and the sorting of clusters. A line can hold many. */
enum { BYTES_A_MENTION = 128 };

static sl_status find_label(sl_brackets *brackets, sl_slice label, int32_t *number,
                            sl_error *error) {
    int32_t known = brackets->labels.count;
    SL_TRY(SL_RESERVE(brackets->innermost, brackets->label_capacity, known + 1, error));
    brackets->innermost[known] = -1;
    return sl_string_table_number(&brackets->labels, label, number, error);
}

sl_status sl_brackets_open(sl_brackets *brackets, sl_input *input, sl_slice label, int32_t word,
                           sl_error *error) {
    int32_t number, mention = (int32_t)input->builder.document.clusters.mention_count;
    SL_TRY(sl_source_reserve_more(input->source, BYTES_A_MENTION, error));
    SL_TRY(find_label(brackets, label, &number, error));
    SL_TRY(SL_RESERVE(brackets->openings, brackets->opening_capacity, mention + 1, error));
    brackets->openings[mention] = (sl_opening){input->line, brackets->innermost[number]};
    brackets->innermost[number] = mention;
    return sl_builder_add_mention(&input->builder, word, STILL_OPEN, number, error);
}

sl_status sl_brackets_close(sl_brackets *brackets, sl_input *input, sl_slice label, int32_t word,
                            sl_error *error) {
    int32_t number;
    SL_TRY(find_label(brackets, label, &number, error));
    int32_t mention = brackets->innermost[number];
    if (mention < 0)
        return sl_fail(error, "mention %.*s closes here but was never opened; add \"(%.*s\" before",
                       SL_QUOTE(label), SL_QUOTE(label));
    input->builder.document.clusters.mentions[mention].end = word;
    brackets->innermost[number] = brackets->openings[mention].outer;
    return SL_OK;
}

sl_status sl_brackets_check(const sl_brackets *brackets, sl_input *input, sl_error *error) {
    const sl_clusters *clusters = &input->builder.document.clusters;
    for (int64_t i = 0; brackets->openings && i < clusters->mention_count; i++) {
        if (clusters->mentions[i].end != STILL_OPEN)
            continue;
        sl_slice label = sl_string_table_at(&brackets->labels, clusters->mentions[i].cluster);
        input->line = brackets->openings[i].line;
        return sl_fail(
            error, "mention %.*s opens here and is never closed; add \"%.*s)\" to its last word",
            SL_QUOTE(label), SL_QUOTE(label));
    }
    return SL_OK;
}

void sl_brackets_free(sl_brackets *brackets) {
    sl_string_table_free(&brackets->labels);
    free(brackets->innermost);
    free(brackets->openings);
    *brackets = (sl_brackets){0};
}
