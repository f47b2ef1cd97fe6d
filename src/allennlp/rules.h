/* Translating an AllenNLP config by tables of rules. A key without a rule is refused. */
#ifndef SL_ALLENNLP_RULES_H
#define SL_ALLENNLP_RULES_H

#include <jansson.h>

#include "base/log.h"
#include "base/text.h"

typedef struct {
    json_t *config; /* AllenNLP's, whole */
    bool training;  /* false for an archive, of which only the model matters */
    const sl_log *log;
    json_t *settings; /* ours, in sections */
    json_t *origins;  /* for each of our keys, the AllenNLP key that set it */
    sl_text refusals; /* each starts a line; `failed` stands for any lack of memory */
} sl_translation;

typedef enum {
    SL_RULE_TYPE,     /* must be there and be `value`, or the rest of the section is not read */
    SL_RULE_ONLY,     /* may be absent, null, empty, or `value` */
    SL_RULE_COPY,     /* sets our key `text`; `value` is AllenNLP's default, NULL if it has none */
    SL_RULE_MAYBE,    /* sets our key `text` if it is there */
    SL_RULE_HARMLESS, /* changes nothing that is computed */
    SL_RULE_NOTED,    /* the same, but the user is told `text` */
    SL_RULE_SECTION,  /* must be there, and follows `rules` */
    SL_RULE_CUSTOM,   /* goes to `handle`, even if absent */
} sl_rule_kind;

/* A table ends in {0}. `value` is JSON. A refusal gives `text` as the way out. */
typedef struct sl_rule {
    const char *key;
    sl_rule_kind kind;
    bool training_only;
    const char *value, *text;
    const struct sl_rule *rules;
    void (*handle)(sl_translation *translation, const char *key, json_t *value);
} sl_rule;

#define SL_FREEZING_HINT "--set encoder.frozen_layers=N freezes the encoder's lowest N layers"

#define SL_TYPE(json, way_out) "type", SL_RULE_TYPE, .value = #json, .text = way_out
#define SL_ONLY(key, json, way_out) #key, SL_RULE_ONLY, .value = #json, .text = way_out
#define SL_COPY(key, ours, json) #key, SL_RULE_COPY, .value = #json, .text = ours
#define SL_NEEDED(key, ours) #key, SL_RULE_COPY, .text = ours
#define SL_MAYBE(key, ours) #key, SL_RULE_MAYBE, .text = ours
#define SL_HARMLESS(key) #key, .kind = SL_RULE_HARMLESS
#define SL_NOTED(key, note) #key, SL_RULE_NOTED, .text = note
#define SL_SECTION(key, table) #key, SL_RULE_SECTION, .rules = table
#define SL_CUSTOM(key, function) #key, SL_RULE_CUSTOM, .handle = function

/* Below, `key` is a whole dotted path in AllenNLP's config, and a null value is NULL. */
typedef struct {
    char text[256];
} sl_config_key;

sl_config_key sl_config_subkey(const char *key, const char *part);
json_t *sl_config_member(const json_t *section, const char *name); /* NULL for null too */

void sl_translate_section(sl_translation *translation, const char *key, json_t *section,
                          const sl_rule *rules);

/* Refuses a value that our key does not take, or that differs from one set before. */
void sl_translate_value(sl_translation *translation, const char *key, const json_t *value,
                        const char *ours);
void sl_translate_literal(sl_translation *translation, const char *key, const char *json,
                          const char *ours);

/* Adds "KEY is VALUE: " and the reason to the refusals. */
void sl_refuse_setting(sl_translation *translation, const char *key, const json_t *value,
                       const char *format, ...) SL_PRINTF(4, 5);

typedef enum { SL_PICKS_NONE, SL_PICKS_SOME, SL_PICKS_ALL } sl_pick;

typedef struct {
    sl_pick encoder, head;
} sl_picked;

/* The parameters that a list of AllenNLP's regular expressions picks. What cannot be read counts as
 * picking some of both. */
sl_picked sl_parameters_picked(const json_t *patterns);

/* The sections, in model_rules.c and training_rules.c. */
void sl_translate_model(sl_translation *translation, const char *key, json_t *model);
void sl_translate_reader(sl_translation *translation, const char *key, json_t *reader);
void sl_translate_loader(sl_translation *translation, const char *key, json_t *loader);
void sl_translate_trainer(sl_translation *translation, const char *key, json_t *trainer);

#endif
