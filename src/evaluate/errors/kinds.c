#include "evaluate/errors/kinds.h"

#include "data/entities/phrases.h"

static const char first_or_second_person[] =
    " i me my mine myself we us 's our ours ourselves you your yours yourself yourselves thou thee "
    "thy thine thyself ye ";
static const char third_person[] = " he him his himself she her hers herself it its itself they "
                                   "them 'em their theirs themselves themself ";
static const char demonstratives[] = " this that these those here there ";

sl_mention_kind sl_kind_of_mention(const sl_document *document, int32_t start, int32_t end) {
    end -= end > start && sl_word_is(document, end, " 's ' ");
    sl_name_kind kind = sl_kind_of_name(document, start, end);
    if (kind != SL_PRONOUN)
        return kind == SL_PROPER_NAME ? SL_MENTION_NAME : SL_MENTION_DESCRIPTION;
    if (sl_word_is(document, start, first_or_second_person))
        return SL_MENTION_FIRST_OR_SECOND_PERSON;
    if (sl_word_is(document, start, third_person))
        return SL_MENTION_THIRD_PERSON;
    return sl_word_is(document, start, demonstratives) ? SL_MENTION_DEMONSTRATIVE
                                                       : SL_MENTION_OTHER_PRONOUN;
}
