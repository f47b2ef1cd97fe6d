#include "tests/support/tokenizers.h"

#include <time.h>

sl_path folder_with(const char *name, const char *file, const char *content) {
    sl_error error;
    sl_path folder = scratch_path(name);
    assert_ok(sl_make_folders(folder.text, &error));
    scratch_file(sl_path_join(name, file).text, content);
    return folder;
}

sl_tokenizer *load_tokenizer(sl_path folder, sl_casing casing) {
    sl_error error;
    sl_tokenizer *tokenizer;
    assert_ok(sl_tokenizer_load(&tokenizer, folder.text, casing, &error));
    return tokenizer;
}

void assert_tokenizer_refused(sl_path folder, const char *part) {
    sl_error error;
    sl_tokenizer *tokenizer;
    assert_fails_with(sl_tokenizer_load(&tokenizer, folder.text, SL_CASE_AUTO, &error), part);
    assert_null(tokenizer);
}

uint64_t fingerprint_of(sl_path folder) {
    sl_tokenizer *tokenizer = load_tokenizer(folder, SL_CASE_AUTO);
    uint64_t fingerprint = sl_tokenizer_fingerprint(tokenizer);
    sl_tokenizer_free(tokenizer);
    return fingerprint;
}

void assert_spelled(const sl_tokenizer *tokenizer, const char *const *spellings, int64_t count,
                    const char *word, const char *expected) {
    sl_error error;
    sl_pieces pieces = {0};
    sl_text found = {0};
    assert_ok(sl_tokenizer_encode(tokenizer, word, (int64_t)strlen(word), &pieces, &error));
    for (int64_t i = 0; i < pieces.count; i++) {
        assert_in_range(pieces.ids[i], 0, count - 1);
        sl_text_printf(&found, "%s%s", i ? " " : "", spellings[pieces.ids[i]]);
    }
    assert_string_equal(sl_text_string(&found), expected);
    sl_text_free(&found);
    sl_pieces_free(&pieces);
}

static double seconds_for(const sl_tokenizer *tokenizer, const char *part, int64_t count,
                          int64_t fewest) {
    sl_error error;
    sl_text word = {0};
    sl_pieces pieces = {0};
    for (int64_t i = 0; i < count; i++)
        sl_text_add(&word, part);
    clock_t start = clock();
    assert_ok(sl_tokenizer_encode(tokenizer, word.data, word.length, &pieces, &error));
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    assert_in_range(pieces.count, fewest, sl_tokenizer_most_pieces_a_byte(tokenizer) * word.length);
    sl_pieces_free(&pieces);
    sl_text_free(&word);
    return seconds;
}

void assert_linear_time(const sl_tokenizer *tokenizer, const char *part, int64_t count,
                        int64_t fewest) {
    /* The square would be 400 times. */
    assert_true(seconds_for(tokenizer, part, 20 * count, fewest) <
                100 * seconds_for(tokenizer, part, count, fewest) + 0.01);
}
