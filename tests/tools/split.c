/* split FILE: prints a UTF-8 file's sentences, one a line, with a space between words. */
#include <stdio.h>

#include "base/files.h"
#include "tokenizer/text/split.h"

static void print_sentences(const char *text, const sl_split *split) {
    for (int64_t sentence = 0; sentence < split->sentence_count; sentence++) {
        int64_t end = split->sentence_starts[sentence + 1];
        for (int64_t word = split->sentence_starts[sentence]; word < end; word++) {
            sl_byte_range range = split->words[word];
            fwrite(text + range.start, 1, (size_t)(range.end - range.start), stdout);
            putchar(word + 1 < end ? ' ' : '\n');
        }
    }
}

int main(int count, char **words) {
    if (count != 2) {
        fputs("usage: split FILE\n", stderr);
        return SL_ERROR_USAGE;
    }
    sl_error error;
    sl_text text = {0};
    sl_split split = {0};
    sl_status status = sl_read_file(words[1], &text, &error);
    if (status == SL_OK)
        status = sl_split_text(text.data, text.length, &split, &error);
    if (status == SL_OK)
        print_sentences(text.data, &split);
    else
        fprintf(stderr, "%s\n", error.message);
    sl_split_free(&split);
    sl_text_free(&text);
    return (int)status;
}
