#include "tokenizer/formats/unigram_steps.h"

#include <string.h>

#include "base/array.h"

typedef enum {
    END,
    UNSUPPORTED,
    /* of a normalizer */
    RULES,
    NFC,
    STRIP_END,
    JOIN_SPACES,      /* a run of spaces becomes one */
    JOIN_WHITE_SPACE, /* so does a run of any white space, a tab or a line end */
    OTHER_TRIMMING,   /* as some version of transformers wrote it */
    /* of a pre-tokenizer */
    WHITE_SPACE_SPLIT,
    PUNCTUATION,
    METASPACE,
} step_kind;

enum { MOST_STEPS = 7 };

typedef struct {
    step_kind kinds[MOST_STEPS + 1]; /* then END */
} step_list;

static const step_list nfc_steps = {{JOIN_WHITE_SPACE, NFC, STRIP_END}};

/* A normalizer or a pre-tokenizer is null, one step, or a sequence of them under `key`. */
static const json_t *step_at(const json_t *steps, const char *key, size_t index) {
    if (sl_json_has_type(steps, "Sequence"))
        return json_array_get(json_object_get(steps, key), index);
    return index == 0 && !json_is_null(steps) ? steps : NULL;
}

static bool says(const json_t *object, const char *key, const char *value) {
    return strcmp(sl_json_string_or(object, key, ""), value) == 0;
}

static bool are_same(const step_list *one, const step_list *other) {
    return memcmp(one, other, sizeof *one) == 0;
}

static bool includes(const step_list *list, step_kind kind) {
    for (int i = 0; list->kinds[i] != END; i++)
        if (list->kinds[i] == kind)
            return true;
    return false;
}

sl_status sl_unigram_refuse_step(const char *key, const char *type, const char *model_file,
                                 sl_error *error) {
    return sl_fail(error,
                   "this tokenizer is Unigram, but its %s (%s) is not supported as it stands; "
                   "delete tokenizer.json and put the base encoder's %s in the folder, or choose "
                   "another encoder",
                   key, type, model_file);
}

sl_status sl_unigram_refuse_prefix(const char *setting, sl_error *error) {
    return sl_fail(
        error,
        "%s is not supported; to have every word start with \u2581, set add_prefix_space "
        "to true and prepend_scheme to \"always\" wherever tokenizer_config.json and "
        "tokenizer.json have them",
        setting);
}

static sl_status refuse_option(const char *owner, const char *key, const char *value,
                               sl_error *error) {
    return sl_fail(error,
                   "%s's %s is supported only as %s; set it to that in this file, which can change "
                   "the pieces, or choose another encoder",
                   owner, key, value);
}

static step_kind kind_of_replacement(const json_t *step) {
    const json_t *pattern = json_object_get(step, "pattern");
    bool to_space = says(step, "content", " "), of_spaces = says(pattern, "Regex", " {2,}");
    if (to_space && says(pattern, "Regex", "\\s{2,}|[\\n\\r\\t]"))
        return JOIN_WHITE_SPACE;
    if (to_space && of_spaces)
        return JOIN_SPACES;
    return says(step, "content", "\u2581") && (of_spaces || says(pattern, "String", " {2,}"))
               ? OTHER_TRIMMING
               : UNSUPPORTED;
}

static step_kind kind_of_normalizer(const json_t *step) {
    if (sl_json_has_type(step, "Replace"))
        return kind_of_replacement(step);
    if (sl_json_has_type(step, "Strip"))
        return json_is_false(json_object_get(step, "strip_left")) &&
                       json_is_true(json_object_get(step, "strip_right"))
                   ? STRIP_END
                   : OTHER_TRIMMING;
    if (sl_json_has_type(step, "Precompiled"))
        return RULES;
    return sl_json_has_type(step, "NFC") ? NFC : UNSUPPORTED;
}

static sl_status read_normalizer(const json_t *normalizer, const char *model_file,
                                 sl_unigram_steps *steps, step_list *list, const char **rules,
                                 sl_error *error) {
    const json_t *step;
    steps->lowercase = sl_json_has_type(step_at(normalizer, "normalizers", 0), "Lowercase");
    for (size_t i = 0; (step = step_at(normalizer, "normalizers", i + steps->lowercase)); i++) {
        step_kind kind = kind_of_normalizer(step);
        if (kind == UNSUPPORTED || i == MOST_STEPS || (kind == RULES && includes(list, RULES)))
            return sl_unigram_refuse_step("normalizer", sl_json_string_or(step, "type", "none"),
                                          model_file, error);
        if (kind == RULES)
            *rules = sl_json_string_or(step, "precompiled_charsmap", "");
        list->kinds[i] = kind;
    }
    steps->nfc = are_same(list, &nfc_steps);
    if (steps->nfc || !(includes(list, NFC) || includes(list, JOIN_WHITE_SPACE)))
        return SL_OK;
    return sl_unigram_refuse_step("normalizer", includes(list, NFC) ? "NFC" : "Replace", model_file,
                                  error);
}

static sl_status read_metaspace(const json_t *step, sl_unigram_steps *steps, sl_error *error) {
    if (!says(step, "replacement", "\u2581"))
        return refuse_option("Metaspace", "replacement", "\"\u2581\"", error);
    if (json_is_false(json_object_get(step, "split")))
        return refuse_option("Metaspace", "split", "true", error);
    if (json_is_false(json_object_get(step, "add_prefix_space")))
        return sl_unigram_refuse_prefix("Metaspace's add_prefix_space false", error);
    const char *scheme = sl_json_string_or(step, "prepend_scheme", "always");
    steps->marks_first_chunk_only = strcmp(scheme, "first") == 0;
    if (steps->marks_first_chunk_only || strcmp(scheme, "always") == 0)
        return SL_OK;
    return sl_unigram_refuse_prefix("a prepend_scheme of \"never\"", error);
}

static step_kind kind_of_splitter(const json_t *step) {
    if (sl_json_has_type(step, "WhitespaceSplit"))
        return WHITE_SPACE_SPLIT;
    if (sl_json_has_type(step, "Punctuation"))
        return PUNCTUATION;
    return sl_json_has_type(step, "Metaspace") ? METASPACE : UNSUPPORTED;
}

static sl_status read_splitter(const json_t *splitter, const char *model_file,
                               sl_unigram_steps *steps, step_list *list, sl_error *error) {
    const json_t *step, *last = NULL;
    for (size_t i = 0; (step = step_at(splitter, "pretokenizers", i)); i++, last = step) {
        step_kind kind = kind_of_splitter(step);
        if (kind == UNSUPPORTED || i == MOST_STEPS || includes(list, METASPACE))
            return sl_unigram_refuse_step("pre_tokenizer", sl_json_string_or(step, "type", "none"),
                                          model_file, error);
        if (kind == PUNCTUATION && json_object_get(step, "behavior") &&
            !says(step, "behavior", "Isolated"))
            return refuse_option("Punctuation", "behavior", "\"Isolated\"", error);
        list->kinds[i] = kind;
    }
    steps->isolate_punctuation = includes(list, PUNCTUATION);
    if (includes(list, METASPACE))
        return read_metaspace(last, steps, error);
    return sl_unigram_refuse_step("pre_tokenizer", sl_json_string_or(last, "type", "none"),
                                  model_file, error);
}

/* Trimming makes no difference in front of a split at white space. */
static sl_steps_family family_of(const step_list *normalizers, const step_list *splitters) {
    static const struct {
        step_list normalizers, splitters;
        sl_steps_family family;
    } known[] = {
        {{{END}}, {{WHITE_SPACE_SPLIT, METASPACE}}, SL_STEPS_OF_XLM_R},
        {{{RULES}}, {{WHITE_SPACE_SPLIT, METASPACE}}, SL_STEPS_OF_XLM_R},
        {{{RULES, JOIN_SPACES}}, {{WHITE_SPACE_SPLIT, METASPACE}}, SL_STEPS_OF_XLM_R},
        {{{RULES, STRIP_END, JOIN_SPACES}}, {{WHITE_SPACE_SPLIT, METASPACE}}, SL_STEPS_OF_XLM_R},
        {{{RULES, STRIP_END, JOIN_SPACES}}, {{METASPACE}}, SL_STEPS_OF_DEBERTA},
        {{{RULES, STRIP_END, JOIN_SPACES}}, {{PUNCTUATION, METASPACE}}, SL_STEPS_OF_DEBERTA},
        {{{JOIN_WHITE_SPACE, NFC, STRIP_END}}, {{METASPACE}}, SL_STEPS_OF_DEBERTA},
        {{{JOIN_WHITE_SPACE, NFC, STRIP_END}}, {{PUNCTUATION, METASPACE}}, SL_STEPS_OF_DEBERTA},
    };
    for (int i = 0; i < SL_COUNT(known); i++)
        if (are_same(normalizers, &known[i].normalizers) &&
            are_same(splitters, &known[i].splitters))
            return known[i].family;
    return SL_STEPS_OF_NEITHER;
}

sl_status sl_unigram_steps_read(const json_t *outline, const char *model_file,
                                sl_unigram_steps *steps, const char **rules, sl_error *error) {
    step_list normalizers = {{END}}, splitters = {{END}};
    *rules = "";
    SL_TRY(read_normalizer(json_object_get(outline, "normalizer"), model_file, steps, &normalizers,
                           rules, error));
    SL_TRY(read_splitter(json_object_get(outline, "pre_tokenizer"), model_file, steps, &splitters,
                         error));
    steps->family = family_of(&normalizers, &splitters);
    const json_t *model = json_object_get(outline, "model");
    const json_t *unknown = json_object_get(model, "unk_id");
    steps->unknown_id = json_is_integer(unknown) ? json_integer_value(unknown) : -1;
    return json_is_true(json_object_get(model, "byte_fallback"))
               ? refuse_option("the model", "byte_fallback", "false", error)
               : SL_OK;
}
