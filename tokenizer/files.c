#include "tokenizer/files.h"

#include "tokenizer/kinds/table.h"

const char *const *sl_tokenizer_choice(int choice) {
    const sl_tokenizer_source *source = sl_tokenizer_source_at(choice);
    return source ? source->files : NULL;
}

bool sl_folder_has_choice(const char *folder, const char *const *names) {
    for (; *names; names++)
        if (!sl_is_file(sl_path_join(folder, *names).text))
            return false;
    return true;
}

const char *sl_tokenizer_file(int index) {
    const char *const *names;
    for (int choice = 0; (names = sl_tokenizer_choice(choice)); choice++)
        for (; *names; names++)
            if (index-- == 0)
                return *names;
    return index == 0 ? SL_SPECIAL_TOKENS_MAP : index == 1 ? SL_TOKENIZER_CONFIG : NULL;
}
