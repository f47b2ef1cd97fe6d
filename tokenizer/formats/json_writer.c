#include "tokenizer/formats/json_writer.h"

#include "base/files.h"

void sl_json_add_piece(sl_text *text, const char *before, const sl_vocabulary *vocabulary,
                       int32_t id, const char *after) {
    sl_text_add(text, before);
    for (const char *at = sl_vocabulary_piece(vocabulary, id); *at != '\n'; at++) {
        if ((uint8_t)*at < ' ')
            sl_text_printf(text, "\\u%04x", *at);
        else if (*at == '"' || *at == '\\')
            sl_text_printf(text, "\\%c", *at);
        else
            sl_text_append(text, at, 1);
    }
    sl_text_add(text, after);
}

void sl_json_add_special_tokens(sl_text *text, const sl_vocabulary *vocabulary, const int32_t *ids,
                                int64_t count) {
    sl_text_add(text, "\"added_tokens\":[");
    for (int64_t i = 0; i < count; i++) {
        if (ids[i] < 0)
            continue;
        sl_text_printf(text, "%s{\"id\":%d,", i > 0 ? "," : "", ids[i]);
        sl_json_add_piece(
            text, "\"content\":\"", vocabulary, ids[i],
            "\",\"special\":true,\"single_word\":false,\"lstrip\":false,\"rstrip\":false,"
            "\"normalized\":false}");
    }
    sl_text_add(text, "],\n\"post_processor\":{\"type\":\"RobertaProcessing\",");
    for (int i = 0; i < 2; i++) {
        sl_json_add_piece(text, i == 0 ? "\"cls\":[\"" : "\"sep\":[\"", vocabulary, ids[i], "\",");
        sl_text_printf(text, "%d],", ids[i]);
    }
    sl_text_add(text, "\"trim_offsets\":true,\"add_prefix_space\":true},\n");
}

sl_status sl_json_write_tokenizer(sl_text *text, const char *folder, sl_error *error) {
    sl_path path = sl_path_join(folder, "tokenizer.json");
    sl_status status = text->failed ? sl_out_of_memory(error)
                                    : sl_write_file(path.text, text->data, text->length, error);
    sl_text_free(text);
    return status;
}
