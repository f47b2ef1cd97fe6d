#include "tests/support/tokenizers.h"

#include <stdio.h>
#include <unistd.h>

#include "base/array.h"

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

/* How many times as long a word is as the one that it is compared with. */
enum { LONGER = 20 };

static void add_word(sl_text *text, const char *part, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sl_text_add(text, part);
}

static void check_piece_count(const sl_tokenizer *tokenizer, const char *part, int64_t count,
                              int64_t fewest) {
    sl_error error;
    sl_text word = {0};
    sl_pieces pieces = {0};
    add_word(&word, part, count);
    assert_ok(sl_tokenizer_encode(tokenizer, word.data, word.length, &pieces, &error));
    assert_in_range(pieces.count, fewest, sl_tokenizer_most_pieces_a_byte(tokenizer) * word.length);
    sl_pieces_free(&pieces);
    sl_text_free(&word);
}

/* Runs tools/pieces under Valgrind, which sees into the libraries too, and leaves a file with the
 * instructions of each word. It cannot read every compiler's debugging information. */
static void count_instructions(sl_path folder) {
    char self[PATH_MAX] = "";
    assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    setenv("COUNTED_PROGRAM", sl_path_join(sl_path_parent(self).text, "../../tools/pieces").text,
           1);
    setenv("COUNTED_FOLDER", folder.text, 1);
    int status = system("cd \"$COUNTED_FOLDER\" && strip -g -o pieces \"$COUNTED_PROGRAM\" && "
                        "valgrind -q --tool=callgrind --callgrind-out-file=counts "
                        "--toggle-collect=sl_tokenizer_encode --dump-after=sl_tokenizer_encode "
                        "./pieces . <words >ids");
    if (status != 0)
        fail_with("cannot count instructions; run scripts/install-packages test, and make tools");
}

static int64_t instructions_of(sl_path folder, int64_t word) {
    sl_error error;
    sl_text report = {0};
    sl_path path = sl_path_format("%s/counts.%d", folder.text, (int)word + 1);
    assert_ok(sl_read_file(path.text, &report, &error));
    const char *total = strstr(sl_text_string(&report), "\ntotals:");
    int64_t count = total ? strtoll(total + strlen("\ntotals:"), NULL, 10) : 0;
    sl_text_free(&report);
    return count;
}

/* The first word of each three takes what happens only once, such as loading a library's tables. */
static sl_path save_with_words(const sl_tokenizer *tokenizer, const char *const *parts,
                               int64_t part_count, int64_t count) {
    sl_error error;
    sl_text words = {0};
    for (int64_t i = 0; i < 3 * part_count; i++) {
        add_word(&words, parts[i / 3], i % 3 == 2 ? LONGER * count : count);
        sl_text_add(&words, "\xff");
    }
    sl_path folder = folder_with("counted", "words", words.data);
    assert_ok(sl_tokenizer_save(tokenizer, folder.text, &error));
    sl_text_free(&words);
    return folder;
}

void assert_linear_work(const sl_tokenizer *tokenizer, const char *const *parts, int64_t part_count,
                        int64_t fewest) {
    const int64_t count = 500;
    for (int64_t i = 0; i < part_count; i++) {
        check_piece_count(tokenizer, parts[i], LONGER * count, fewest);
        check_piece_count(tokenizer, parts[i], count * LONGER * LONGER, fewest);
    }
    if (getenv("SANITIZED")) /* Valgrind cannot run such a program */
        return;
    sl_path folder = save_with_words(tokenizer, parts, part_count, count);
    count_instructions(folder);
    for (int64_t i = 0; i < part_count; i++) {
        int64_t shorter = instructions_of(folder, 3 * i + 1);
        /* The square would be 400 times. */
        assert_in_range(instructions_of(folder, 3 * i + 2), LONGER * count, (LONGER + 1) * shorter);
    }
}
