#include "data/entities/in_markup.h"

#include <ctype.h>

#include "base/array.h"

static sl_slice gap_before(const sl_document *document, int32_t word) {
    int32_t start = word ? document->word_ranges[word - 1][1] : 0;
    return (sl_slice){document->text + start, document->word_ranges[word][0] - start};
}

bool sl_can_change(const sl_document *document, int32_t first, int32_t last) {
    for (int32_t word = first; document->word_flags && word <= last; word++)
        if ((document->word_flags[word] & SL_NEVER_REWRITTEN) ||
            (word > first && sl_slice_trim(gap_before(document, word)).length))
            return false;
    return true;
}

static bool holds(sl_slice text, const char *part) {
    for (size_t length = strlen(part); text.length >= (int64_t)length;
         text = sl_slice_from(text, 1))
        if (strncasecmp(text.bytes, part, length) == 0)
            return true;
    return false;
}

bool sl_follows_code(const sl_document *document, int32_t word) {
    static const char *const signs[] = {"`", "</code", "</kbd", "</samp", "</tt", "</var"};
    if (!document->word_flags)
        return false;
    sl_slice gap = gap_before(document, word);
    for (int i = 0; i < SL_COUNT(signs); i++)
        if (holds(gap, signs[i]))
            return !holds(gap, "```") && !holds(gap, "</pre");
    return false;
}

void sl_escape_markup(sl_text *text, sl_text_form form) {
    bool could_be_reference = strchr(text->data, ';') != NULL;
    const char *marks = form == SL_HTML      ? "&<>"
                        : could_be_reference ? "&<>\\`*_[]|~"
                                             : "<>\\`*_[]|~";
    sl_text escaped = {0};
    for (const char *c = text->data; *c; c++) {
        bool is_inside_word = *c == '_' && c > text->data && isalnum((unsigned char)c[-1]) &&
                              isalnum((unsigned char)c[1]);
        bool starts_block = form == SL_MARKDOWN && c == text->data && strchr("#+-", *c);
        if ((!strchr(marks, *c) && !starts_block) || is_inside_word)
            sl_text_append(&escaped, c, 1);
        else if (strchr("&<>", *c))
            sl_text_add(&escaped, *c == '&' ? "&amp;" : *c == '<' ? "&lt;" : "&gt;");
        else
            sl_text_printf(&escaped, "&#%d;", *c);
    }
    sl_text_free(text);
    *text = escaped;
}
