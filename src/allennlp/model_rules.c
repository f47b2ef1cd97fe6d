/* The model and the dataset readers. Keys and defaults are those of AllenNLP 2.10.1. */
#include <string.h>

#include "allennlp/rules.h"

#define NO_WORD_EMBEDDINGS "GloVe, ELMo and character embeddings are not built"

/* A section whose one member, under any name, follows the rules. */
static void translate_sole_member(sl_translation *translation, const char *key, json_t *section,
                                  const sl_rule *rules) {
    const char *name;
    json_t *member;
    json_object_foreach(section, name, member) {
        sl_translate_section(translation, sl_config_subkey(key, name).text, member, rules);
    }
    if (json_object_size(section) != 1)
        sl_refuse_setting(translation, key, section, "expected one entry, for the transformer");
}

static void translate_tokenizer(sl_translation *translation, const char *key, json_t *arguments) {
    static const sl_rule rules[] = {
        {SL_MAYBE(do_lower_case, "encoder.lowercase")},
        {SL_HARMLESS(use_fast)},
        {SL_HARMLESS(max_len)},
        {SL_HARMLESS(model_max_length)},
        {0},
    };
    if (arguments)
        sl_translate_section(translation, key, arguments, rules);
}

static void translate_indexers(sl_translation *translation, const char *key, json_t *indexers) {
    static const sl_rule rules[] = {
        {SL_TYPE("pretrained_transformer_mismatched", NO_WORD_EMBEDDINGS)},
        {SL_NEEDED(model_name, "encoder.name")},
        /* Without it AllenNLP takes one segment, and fails on a longer document. */
        {SL_MAYBE(max_length, "encoder.segment_length")},
        {SL_CUSTOM(tokenizer_kwargs, translate_tokenizer)},
        {SL_HARMLESS(namespace)},
        {SL_HARMLESS(token_min_padding_length)},
        {0},
    };
    translate_sole_member(translation, key, indexers, rules);
}

static void translate_truncation(sl_translation *translation, const char *key, json_t *limit) {
    if (!limit)
        return;
    if (sl_starts_with(key, "validation")) {
        sl_refuse_setting(translation, key, limit, "validation reads whole documents");
        return;
    }
    sl_translate_value(translation, key, limit, "training.max_sentences");
    if (!sl_config_member(translation->config, "validation_dataset_reader"))
        sl_note(translation->log, "%s applies to training only: validation reads whole documents",
                key);
}

void sl_translate_reader(sl_translation *translation, const char *key, json_t *reader) {
    static const sl_rule rules[] = {
        {SL_ONLY(type, "coref", "it reads every format that spanlink does"), .training_only = true},
        {SL_NEEDED(max_span_width, "model.max_span_width")},
        {SL_CUSTOM(token_indexers, translate_indexers)},
        {SL_ONLY(wordpiece_modeling_tokenizer, null, "spans are of words, not of pieces")},
        {SL_CUSTOM(max_sentences, translate_truncation), .training_only = true},
        {SL_ONLY(remove_singleton_clusters, false, "remove them from the data"),
         .training_only = true},
        {SL_ONLY(max_instances, null, "use a shorter file, or --set training.max_steps=N"),
         .training_only = true},
        {SL_HARMLESS(manual_distributed_sharding)},
        {SL_HARMLESS(manual_multiprocess_sharding)},
        {SL_HARMLESS(lazy)},
        {SL_HARMLESS(cache_directory)},
        {0},
    };
    if (reader || !sl_starts_with(key, "validation"))
        sl_translate_section(translation, key, reader, rules);
}

static void translate_embedders(sl_translation *translation, const char *key, json_t *embedders) {
    static const sl_rule rules[] = {
        {SL_TYPE("pretrained_transformer_mismatched", NO_WORD_EMBEDDINGS)},
        {SL_NEEDED(model_name, "encoder.name")},
        {SL_MAYBE(max_length, "encoder.segment_length")},
        {SL_COPY(load_weights, "encoder.load_weights", true), .training_only = true},
        {SL_ONLY(train_parameters, true, SL_FREEZING_HINT), .training_only = true},
        {SL_ONLY(last_layer_only, true, NULL)},
        {SL_ONLY(sub_token_mode, "avg", NULL)},
        {SL_ONLY(sub_module, null, NULL)},
        {SL_ONLY(transformer_kwargs, null, "put them in config.json, in a copy of the encoder")},
        {SL_ONLY(override_weights_file, null, "put the weights in a copy of the encoder's folder"),
         .training_only = true},
        {SL_HARMLESS(override_weights_strip_prefix)},
        {SL_NOTED(gradient_checkpointing, "the budget decides, or memory.recompute")},
        {SL_HARMLESS(tokenizer_kwargs)}, /* the indexer's tokenizer makes the pieces */
        {0},
    };
    translate_sole_member(translation, key, embedders, rules);
}

/* A feed-forward setting is one value, or a list with one for each layer. NULL if they differ. */
static const json_t *common_value(sl_translation *translation, const char *key, json_t *value) {
    const json_t *first = json_is_array(value) ? json_array_get(value, 0) : value;
    bool common = first != NULL;
    for (size_t i = 1; i < json_array_size(value); i++)
        common = common && json_equal(first, json_array_get(value, i));
    if (!common)
        sl_refuse_setting(translation, key, value, "expected one value for all the layers");
    return common ? first : NULL;
}

static void translate_widths(sl_translation *translation, const char *key, json_t *widths) {
    const json_t *width = common_value(translation, key, widths);
    if (width)
        sl_translate_value(translation, key, width, "model.hidden_size");
}

static void translate_dropouts(sl_translation *translation, const char *key, json_t *rates) {
    const json_t *rate = rates ? common_value(translation, key, rates) : NULL;
    if (rate)
        sl_translate_value(translation, key, rate, "model.dropout");
    else if (!rates)
        sl_translate_literal(translation, key, "0", "model.dropout");
}

static void translate_activations(sl_translation *translation, const char *key, json_t *names) {
    static const sl_rule rules[] = {{SL_TYPE("relu", NULL)}, {SL_HARMLESS(inplace)}, {0}};
    json_t *name = (json_t *)common_value(translation, key, names);
    if (name)
        sl_translate_section(translation, key, name, rules);
}

/* The head always starts as in the published config, from Xavier's normal distribution. */
static void translate_initializers(sl_translation *translation, const char *key, json_t *pairs) {
    static const sl_rule xavier[] = {
        {SL_TYPE("xavier_normal", "--init starts from a model's weights")},
        {SL_ONLY(gain, 1, NULL)},
        {0},
    };
    if (pairs && !json_is_array(pairs))
        sl_refuse_setting(translation, key, pairs, "expected a list of [pattern, initializer]");
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        const char *pattern = json_string_value(json_array_get(pair, 0));
        if (pattern && strstr(pattern, "_context_layer"))
            continue; /* it has no parameters */
        sl_label place = sl_label_count((int64_t)i);
        sl_config_key pair_key = sl_config_subkey(key, place.text);
        json_t *patterns = json_pack("[s]", pattern);
        if (sl_parameters_picked(patterns).encoder != SL_PICKS_NONE)
            sl_refuse_setting(translation, pair_key.text, pair,
                              "expected a pattern that leaves the encoder's weights alone");
        else
            sl_translate_section(translation, sl_config_subkey(pair_key.text, "1").text,
                                 json_array_get(pair, 1), xavier);
        json_decref(patterns);
    }
}

static void translate_initializer(sl_translation *translation, const char *key, json_t *section) {
    static const sl_rule rules[] = {
        {SL_CUSTOM(regexes, translate_initializers)},
        {SL_ONLY(prevent_regexes, null, NULL)},
        {0},
    };
    if (section)
        sl_translate_section(translation, key, section, rules);
}

void sl_translate_model(sl_translation *translation, const char *key, json_t *model) {
    static const sl_rule embedder[] = {
        {SL_ONLY(type, "basic", NULL)},
        {SL_CUSTOM(token_embedders, translate_embedders)},
        {0},
    };
    static const sl_rule context[] = {
        {SL_TYPE("pass_through", "there is no LSTM or other layer between encoder and spans")},
        {SL_HARMLESS(input_dim)}, /* here and below, it follows from the other settings */
        {0},
    };
    static const sl_rule feedforward[] = {
        {SL_NEEDED(num_layers, "model.hidden_layers")},
        {SL_CUSTOM(hidden_dims, translate_widths)},
        {SL_CUSTOM(activations, translate_activations)},
        {SL_CUSTOM(dropout, translate_dropouts), .training_only = true},
        {SL_HARMLESS(input_dim)},
        {0},
    };
    static const sl_rule rules[] = {
        {SL_TYPE("coref", NULL)},
        {SL_SECTION(context_layer, context)},
        {SL_SECTION(text_field_embedder, embedder)},
        {SL_SECTION(mention_feedforward, feedforward)},
        {SL_SECTION(antecedent_feedforward, feedforward)},
        {SL_NEEDED(feature_size, "model.feature_size")},
        {SL_NEEDED(max_span_width, "model.max_span_width")},
        {SL_NEEDED(spans_per_word, "model.spans_per_word")},
        {SL_NEEDED(max_antecedents, "model.max_antecedents")},
        {SL_COPY(coarse_to_fine, "model.coarse_to_fine", false)},
        {SL_COPY(inference_order, "model.inference_order", 1)},
        {SL_COPY(lexical_dropout, "model.lexical_dropout", 0.2), .training_only = true},
        {SL_CUSTOM(initializer, translate_initializer), .training_only = true},
        {SL_ONLY(regularizer, null, "the optimizer's weight_decay is the nearest"),
         .training_only = true},
        {0},
    };
    sl_translate_section(translation, key, model, rules);
}
