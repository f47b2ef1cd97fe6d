#include "data/document.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

bool sl_touches_next(const sl_document *document, int32_t word) {
    if (!document->text || word + 1 >= document->word_count)
        return false;
    return document->word_flags
               ? !(document->word_flags[word + 1] & SL_AFTER_SPACE)
               : document->word_ranges[word][1] == document->word_ranges[word + 1][0];
}

sl_range *sl_word_characters(const sl_document *document) {
    sl_range *characters = sl_allocate(document->word_count, sizeof *characters);
    const char *text = sl_running_text(document).bytes;
    for (int32_t word = 0, byte = 0, points = 0; characters && word < document->word_count;
         word++) {
        const sl_range bytes = {sl_word_start(document, word), sl_word_end(document, word)};
        for (int edge = 0; edge < 2; edge++) {
            for (; byte < bytes[edge]; byte++)
                points += (text[byte] & 0xc0) != 0x80;
            characters[word][edge] = points;
        }
    }
    return characters;
}

int32_t sl_sentence_from(const sl_document *document, int64_t word) {
    int32_t low = 0;
    for (int32_t high = document->sentence_count; low < high;) {
        int32_t middle = low + (high - low) / 2;
        if (document->sentence_starts[middle] < word)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int32_t sl_part_end(const sl_document *document, int32_t first, int32_t last, int64_t most) {
    if (!most || last - first <= most)
        return last;
    int64_t goal = first + sl_divide_up(last - first, sl_divide_up(last - first, most));
    const int32_t *starts = document->sentence_starts;
    int32_t after = sl_sentence_from(document, goal);
    if (starts[after] <= first + most)
        return starts[after];
    return starts[after - 1] > first ? starts[after - 1] : (int32_t)goal;
}

int64_t sl_given_before(const sl_document *document, int32_t word) {
    int64_t low = 0;
    for (int64_t high = document->given.mention_count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (document->given.mentions[middle].start < word)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const char *sl_speaker_name(const sl_document *document, int32_t word) {
    if (!document->speakers || !document->speaker_bytes)
        return NULL;
    const char *name =
        document->speaker_bytes + document->speaker_offsets[document->speakers[word]];
    return name[0] && strcmp(name, "-") != 0 ? name : NULL;
}

void sl_document_drop_extras(sl_document *document) {
    free(document->text);
    free(document->word_ranges);
    free(document->word_flags);
    sl_treebank_free(document->treebank);
    free(document->heading);
    free(document->other_members);
    free(document->cluster_members);
    document->text = document->heading = NULL;
    document->other_members = document->cluster_members = NULL;
    document->word_ranges = NULL;
    document->word_flags = NULL;
    document->treebank = NULL;
    document->text_length = 0;
}

void sl_document_free(sl_document *document) {
    sl_document_drop_extras(document);
    free(document->key);
    free(document->place);
    free(document->word_bytes);
    free(document->word_offsets);
    free(document->sentence_starts);
    free(document->speakers);
    free(document->speaker_bytes);
    free(document->speaker_offsets);
    sl_attribute_list_free(&document->attributes);
    sl_clusters_free(&document->clusters);
    sl_clusters_free(&document->given);
    *document = (sl_document){0};
}
