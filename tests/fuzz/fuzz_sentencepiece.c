/* SentencePiece's model file and tokenizer.json. What loads must cut any bytes into pieces within
 * its stated bound, and into the same ones after it is saved. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/files.h"
#include "tokenizer/tokenizer.h"

static char scratch[] = "/tmp/spanlink-fuzz-XXXXXX";

static void require(bool holds) {
    if (!holds)
        abort();
}

static void remove_scratch(void) {
    (void)sl_remove_tree(scratch, &(sl_error){0});
}

static sl_path subfolder(const char *name) {
    static bool is_made;
    if (!is_made)
        require(mkdtemp(scratch) && atexit(remove_scratch) == 0);
    is_made = true;
    sl_path folder = sl_path_join(scratch, name);
    require(sl_make_folders(folder.text, &(sl_error){0}) == SL_OK);
    return folder;
}

static sl_pieces pieces_of(const sl_tokenizer *tokenizer, const char *word, int64_t length) {
    sl_pieces pieces = {0};
    require(sl_tokenizer_encode(tokenizer, word, length, &pieces, &(sl_error){0}) == SL_OK);
    require(pieces.count <= sl_tokenizer_most_pieces_a_byte(tokenizer) * (length + 1));
    for (int64_t i = 0; i < pieces.count; i++)
        require(pieces.ids[i] >= 0 && pieces.ids[i] < sl_tokenizer_size(tokenizer));
    return pieces;
}

static void compare_with_saved(const sl_tokenizer *tokenizer, const char *word, int64_t length) {
    sl_error error;
    sl_tokenizer *again;
    sl_path saved = subfolder("saved");
    require(sl_tokenizer_save(tokenizer, saved.text, &error) == SL_OK);
    require(sl_tokenizer_load(&again, saved.text, SL_CASE_AUTO, &error) == SL_OK);
    require(sl_tokenizer_fingerprint(tokenizer) == sl_tokenizer_fingerprint(again));
    sl_pieces first = pieces_of(tokenizer, word, length), second = pieces_of(again, word, length);
    require(first.count == second.count);
    for (int64_t i = 0; i < first.count; i++)
        require(first.ids[i] == second.ids[i]);
    sl_pieces_free(&first);
    sl_pieces_free(&second);
    sl_tokenizer_free(again);
    require(sl_remove_tree(saved.text, &error) == SL_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    static const char *const names[] = {"sentencepiece.bpe.model", "spm.model", "tokenizer.json"};
    for (int i = 0; i < SL_COUNT(names); i++) {
        sl_path folder = subfolder(names[i]);
        FILE *file = fopen(sl_path_join(folder.text, names[i]).text, "wb");
        require(file && fwrite(bytes, 1, length, file) == length && fclose(file) == 0);
        sl_tokenizer *tokenizer;
        sl_casing casing = length % 2 ? SL_CASE_LOWER : SL_CASE_AUTO;
        if (sl_tokenizer_load(&tokenizer, folder.text, casing, &(sl_error){0}) == SL_OK)
            compare_with_saved(tokenizer, (const char *)bytes, (int64_t)length);
        sl_tokenizer_free(tokenizer);
    }
    return 0;
}
