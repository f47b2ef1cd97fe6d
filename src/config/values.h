/* The settings' values. Each key is declared once, in options.c. */
#ifndef SL_CONFIG_VALUES_H
#define SL_CONFIG_VALUES_H

#include "base/files.h"

enum { SL_MOST_HIDDEN_LAYERS = 8, SL_MOST_ORDERS = 8, SL_MOST_OPTIONS = 128 };

typedef enum { SL_AUTO = -1, SL_NO, SL_YES } sl_switch;

typedef enum {
    SL_RECOMPUTE_AUTO,
    SL_RECOMPUTE_NONE,
    SL_RECOMPUTE_SEGMENTS,
    SL_RECOMPUTE_LAYERS
} sl_recompute;

typedef enum { SL_ADAMW, SL_ADAFACTOR, SL_SGD } sl_optimizer_kind;
typedef enum { SL_SLANTED_TRIANGULAR, SL_CONSTANT } sl_schedule;

/* An integer that is "auto", "off" or "all" is 0, and such a real is NaN. Switches and choices are
 * int. */
typedef struct {
    int precision;
    struct {
        sl_path name;
        int load_weights, lowercase, sentence_breaks;
        int64_t layers, segment_length, frozen_layers, lora_rank;
    } encoder;
    struct {
        int64_t max_span_width, extra_spans, max_antecedents, inference_order;
        int64_t feature_size, hidden_size, hidden_layers, projection;
        double spans_per_word, dropout, lexical_dropout, mention_loss;
        int coarse_to_fine, singletons, speakers, compact;
        sl_path entity_types;
    } model;
    struct {
        sl_path train_data, dev_data;
        int64_t epochs, patience, max_steps, documents_per_step, seed, checkpoint_every;
        int64_t max_sentences, max_words;
        double learning_rate, encoder_learning_rate, weight_decay, grad_norm, cut_frac;
        double attribute_loss;
        int optimizer, schedule, shuffle;
    } training;
    struct {
        double mention_threshold, link_threshold;
        int64_t window_words;
        int anchor_names, anchor_speakers, expect_english, prefer_int8;
    } prediction;
    struct {
        int64_t segments_per_batch, span_tile, pair_tile;
        int recompute, optimizer_on_host;
    } memory;
    /* By place in the table: the user gave this key, and it is no default. */
    bool stated[SL_MOST_OPTIONS];
    char bundled[64]; /* the file name of the bundled config that it is from, or "" */
} sl_config;

#endif
