#include "store/encoder_folder.h"

#include "base/file_names.h"

const sl_need sl_needs[SL_NEEDS] = {
    [SL_NEED_CONFIG] = {SL_MODEL_CONFIG, {{SL_MODEL_CONFIG}}},
    [SL_NEED_VOCABULARY] = {"vocab.txt, tokenizer.json, or vocab.json with merges.txt",
                            {{"vocab.txt"}, {"tokenizer.json"}, {"vocab.json", "merges.txt"}}},
    [SL_NEED_TOKENIZER_CONFIG] = {"tokenizer_config.json",
                                  {{"tokenizer_config.json"}},
                                  .optional = true},
    [SL_NEED_WEIGHTS] = {SL_MODEL_WEIGHTS " or " SL_PYTORCH_WEIGHTS,
                         {{SL_MODEL_WEIGHTS}, {SL_PYTORCH_WEIGHTS}}},
};

const sl_need sl_shard_indexes = {
    .choices = {{SL_MODEL_WEIGHTS ".index.json"}, {SL_PYTORCH_WEIGHTS ".index.json"}}};

static bool has_choice(const char *folder, const char *const *names) {
    for (int i = 0; i < SL_FILES_A_CHOICE && names[i]; i++)
        if (!sl_is_file(sl_path_join(folder, names[i]).text))
            return false;
    return true;
}

sl_path sl_need_find(const sl_need *need, const char *folder) {
    for (int i = 0; i < SL_CHOICES && need->choices[i][0]; i++)
        if (has_choice(folder, need->choices[i]))
            return sl_path_join(folder, need->choices[i][0]);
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
    for (int choice = 0; choice < SL_CHOICES; choice++) {
        const char *const *names = sl_needs[SL_NEED_VOCABULARY].choices[choice];
        for (int i = 0; i < SL_FILES_A_CHOICE && names[i]; i++)
            SL_TRY(visit(context, sl_path_join(folder, names[i]).text, error));
        if (has_choice(folder, names))
            break;
    }
    SL_TRY(visit(context, sl_path_join(folder, "special_tokens_map.json").text, error));
    return visit(context, sl_path_join(folder, "tokenizer_config.json").text, error);
}
