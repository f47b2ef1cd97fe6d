#include "store/encoder_folder.h"

#include "base/file_names.h"
#include "tokenizer/files.h"

const sl_need sl_needs[SL_NEEDS] = {
    [SL_NEED_CONFIG] = {SL_MODEL_CONFIG, {{SL_MODEL_CONFIG}}},
    [SL_NEED_VOCABULARY] = {.label = SL_TOKENIZER_CHOICES},
    [SL_NEED_TOKENIZER_CONFIG] = {SL_TOKENIZER_CONFIG, {{SL_TOKENIZER_CONFIG}}, .optional = true},
    [SL_NEED_WEIGHTS] = {SL_MODEL_WEIGHTS " or " SL_PYTORCH_WEIGHTS,
                         {{SL_MODEL_WEIGHTS}, {SL_PYTORCH_WEIGHTS}}},
};

const sl_need sl_shard_indexes = {
    .choices = {{SL_MODEL_WEIGHTS ".index.json"}, {SL_PYTORCH_WEIGHTS ".index.json"}}};

const char *const *sl_need_choice(const sl_need *need, int choice) {
    if (need == &sl_needs[SL_NEED_VOCABULARY])
        return sl_tokenizer_choice(choice);
    return choice < SL_CHOICES && need->choices[choice][0] ? need->choices[choice] : NULL;
}

sl_path sl_need_find(const sl_need *need, const char *folder) {
    const char *const *names;
    for (int i = 0; (names = sl_need_choice(need, i)); i++)
        if (sl_folder_has_choice(folder, names))
            return sl_path_join(folder, names[0]);
    return (sl_path){""};
}

sl_status sl_refuse_shards(const char *index, sl_error *error) {
    return sl_fail(error,
                   "%s: the weights are sharded (split over several files), and spanlink reads "
                   "only a single file; load the encoder and its tokenizer in transformers, write "
                   "them with save_pretrained(FOLDER), giving the encoder "
                   "max_shard_size=\"100GB\", and set encoder.name=FOLDER",
                   index);
}

sl_status sl_tokenizer_files_visit(const char *folder, sl_file_visitor *visit, void *context,
                                   sl_error *error) {
    const char *const *names;
    for (int choice = 0; (names = sl_tokenizer_choice(choice)); choice++) {
        for (int i = 0; names[i]; i++)
            SL_TRY(visit(context, sl_path_join(folder, names[i]).text, error));
        if (sl_folder_has_choice(folder, names))
            break;
    }
    SL_TRY(visit(context, sl_path_join(folder, SL_SPECIAL_TOKENS_MAP).text, error));
    return visit(context, sl_path_join(folder, SL_TOKENIZER_CONFIG).text, error);
}
