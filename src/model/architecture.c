#include "model/architecture.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/array.h"

/* Each is defined by a file in encoders/. */
#define ENCODERS(ROW) ROW(sl_bert_encoder) ROW(sl_deberta_encoder)

#define DECLARED(encoder) extern const sl_encoder encoder;
#define LISTED(encoder) &(encoder),
ENCODERS(DECLARED)
static const sl_encoder *const encoders[] = {ENCODERS(LISTED)};

/* The oldest BERTs have no model_type, so without one the first family serves. */
static sl_status find_family(sl_architecture *architecture, const char *type, sl_error *error) {
    sl_error known = {0};
    for (int i = 0; i < SL_COUNT(encoders); i++) {
        for (const sl_family *family = encoders[i]->families; family->model_type; family++) {
            if (!type || strcmp(type, family->model_type) == 0) {
                *architecture = (sl_architecture){.encoder = encoders[i], .family = family};
                return SL_OK;
            }
            sl_error_append(&known, " %s,", family->model_type);
        }
    }
    return sl_fail(error,
                   "model_type is \"%s\"; choose an encoder of one of the types%s such as "
                   "FacebookAI/roberta-base",
                   type, known.message);
}

static const json_t *value_of(const json_t *object, const char *key, const sl_family *family) {
    const json_t *value = json_object_get(object, key);
    for (const char *const(*alias)[2] = family->key_aliases; !value && alias && (*alias)[0];
         alias++)
        if (strcmp(key, (*alias)[0]) == 0)
            return json_object_get(object, (*alias)[1]);
    return json_is_null(value) ? NULL : value;
}

sl_status sl_architecture_parse(sl_architecture *architecture, const json_t *object,
                                sl_error *error) {
    const char *type = json_string_value(json_object_get(object, "model_type"));
    SL_TRY(find_family(architecture, type, error));
    for (const sl_architecture_key *key = architecture->encoder->keys; key->name; key++) {
        const json_t *value = value_of(object, key->name, architecture->family);
        double number = !value                  ? key->fallback
                        : json_is_number(value) ? json_number_value(value)
                                                : NAN;
        if (!(number >= key->least && number <= key->most) ||
            (key->whole && number != floor(number)))
            return sl_fail(error, "%s %s a number from %g to %g", key->name,
                           value ? "must be" : "is missing; expected", key->least, key->most);
        void *member = (char *)architecture + key->offset;
        if (key->whole)
            *(int64_t *)member = (int64_t)number;
        else
            *(double *)member = number;
    }
    return architecture->encoder->check(architecture, object, error);
}

static const void *member_of(const sl_architecture *architecture, const sl_architecture_key *key) {
    return (const char *)architecture + key->offset;
}

json_t *sl_architecture_json(const sl_architecture *architecture) {
    const sl_encoder *encoder = architecture->encoder;
    json_t *object = json_pack("{ss}", "model_type", architecture->family->model_type);
    int failed = 0;
    for (const sl_architecture_key *key = encoder->keys; key->name; key++) {
        const void *member = member_of(architecture, key);
        failed |= json_object_set_new(object, key->name,
                                      key->whole ? json_integer(*(const int64_t *)member)
                                                 : json_real(*(const double *)member));
    }
    if (encoder->constants)
        failed |= json_object_update_new(object, json_loads(encoder->constants, 0, NULL));
    if (failed)
        json_decref(object);
    return failed ? NULL : object;
}

int sl_architecture_format_version(const sl_architecture *architecture) {
    return architecture->family->format_version;
}

sl_status sl_architecture_apply(sl_architecture *architecture, const sl_config *config,
                                sl_error *error) {
    int64_t positions = architecture->positions - architecture->first_position;
    if (config->encoder.segment_length > positions)
        return sl_fail(error,
                       "encoder.segment_length is %" PRId64 ", but the encoder has %" PRId64
                       " positions; set it to at most that",
                       config->encoder.segment_length, positions);
    if (config->encoder.layers > architecture->layers)
        return sl_fail(error,
                       "encoder.layers is %" PRId64 ", but the encoder has %" PRId64
                       " layers; set it to at most that",
                       config->encoder.layers, architecture->layers);
    if (config->encoder.layers)
        architecture->layers = config->encoder.layers;
    if (config->encoder.frozen_layers > architecture->layers)
        return sl_fail(error,
                       "encoder.frozen_layers is %" PRId64 ", but the encoder has %" PRId64
                       " layers%s; set it to at most that",
                       config->encoder.frozen_layers, architecture->layers,
                       config->encoder.layers ? " (encoder.layers)" : "");
    return SL_OK;
}

static sl_status compare_own(const sl_architecture *before, const sl_architecture *now,
                             sl_error *error) {
    for (const sl_architecture_key *key = now->encoder->keys; key->name; key++)
        for (int i = 0; i < SL_MOST_OWN_NUMBERS; i++)
            if (member_of(now, key) == &now->own[i] && now->own[i] != before->own[i])
                return sl_fail(error, "has %s %" PRId64 ", not %" PRId64, key->name, now->own[i],
                               before->own[i]);
    return SL_OK;
}

sl_status sl_architecture_compare(const sl_architecture *before, const sl_architecture *now,
                                  sl_error *error) {
    if (now->encoder != before->encoder)
        return sl_fail(error, "has the model_type %s, not %s", now->family->model_type,
                       before->family->model_type);
    if (now->heads != before->heads && now->hidden == before->hidden)
        return sl_fail(error, "has %" PRId64 " attention heads, not %" PRId64, now->heads,
                       before->heads);
    if (now->first_position != before->first_position)
        return sl_fail(error,
                       "counts positions from %" PRId64 ", not %" PRId64
                       " (model_type and pad_token_id set that)",
                       now->first_position, before->first_position);
    return compare_own(before, now, error);
}

sl_path sl_published_name(const sl_architecture *architecture, const char *name) {
    const sl_family *family = architecture->family;
    return family->published_name ? family->published_name(name) : sl_path_format("%s", name);
}
