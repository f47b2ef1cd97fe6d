#include "tests/support/tokenizers.h"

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
