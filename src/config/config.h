/* The settings. Each is declared once, in options.c. */
#ifndef SL_CONFIG_CONFIG_H
#define SL_CONFIG_CONFIG_H

#include <jansson.h>

#include "base/files.h"
#include "base/text.h"

/* The latest version of model folders and checkpoints. Every release opens every earlier one. */
enum { SL_FORMAT_VERSION = 2 };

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
        int coarse_to_fine, singletons, speakers;
    } model;
    struct {
        sl_path train_data, dev_data;
        int64_t epochs, patience, max_steps, documents_per_step, seed, checkpoint_every;
        int64_t max_sentences, max_words;
        double learning_rate, encoder_learning_rate, weight_decay, grad_norm, cut_frac;
        int optimizer, schedule, shuffle;
    } training;
    struct {
        double mention_threshold, link_threshold;
        int64_t window_words;
        int anchor_names;
    } prediction;
    struct {
        int64_t segments_per_batch, span_tile, pair_tile;
        int recompute, optimizer_on_host;
    } memory;
    /* By place in the table: the user gave this key, and it is no default. */
    bool stated[SL_MOST_OPTIONS];
} sl_config;

void sl_config_defaults(sl_config *config);

/* Sets the keys of an object of sections; dotted keys do too. */
sl_status sl_config_apply(sl_config *config, json_t *settings, sl_error *error);

/* Sets one key from "KEY=VALUE". */
sl_status sl_config_assign(sl_config *config, const char *assignment, sl_error *error);

enum { SL_MOST_ASSIGNMENTS = 256 };

/* The values of --set, in order. */
typedef struct {
    const char *const *items;
    int count;
} sl_assignments;

sl_status sl_assign_all(sl_config *config, sl_assignments assignments, sl_error *error);

/* Checks the rules that involve two keys. */
sl_status sl_config_check(const sl_config *config, sl_error *error);

/* The keys that have any of the roles (sl_option_role) and that the format version knows, in
 * sections. NULL if out of memory. */
json_t *sl_config_json(const sl_config *config, int roles, int version);

/* Reads back what sl_config_json wrote with those roles, in this release or an earlier one. Other
 * keys get their defaults. */
sl_status sl_config_restore(sl_config *config, json_t *saved, int roles, sl_error *error);

/* The lowest format version that holds the keys of those roles. */
int sl_config_format_version(const sl_config *config, int roles);

/* Fails, naming the key and both values, if the two differ in a key that has any of the roles. */
sl_status sl_config_compare(const sl_config *old, const sl_config *config, int roles,
                            sl_error *error);

/* Gives the keys that have any of the roles their `recorded` values, and lists in `changes` those
 * that had others. Fails as sl_config_compare does if the user stated one of those. */
sl_status sl_config_adopt(sl_config *config, const sl_config *recorded, int roles, sl_text *changes,
                          sl_error *error);

#endif
