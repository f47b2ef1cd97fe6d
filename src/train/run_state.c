#include "train/run_state.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/file_names.h"
#include "base/json.h"
#include "config/options.h"

typedef enum { COUNT, REAL, FINGERPRINT, FLAG } kind;

#define FIELD(member, kind) \
    { #member, offsetof(sl_run_state, member), kind }

static const struct {
    const char *name;
    size_t offset;
    kind kind;
} fields[] = {
    FIELD(step, COUNT),           FIELD(epochs_done, COUNT),
    FIELD(best_epoch, COUNT),     FIELD(best_f1, REAL),
    FIELD(epoch_loss, REAL),      FIELD(updates, COUNT),
    FIELD(loss_scale, REAL),      FIELD(steps_at_scale, COUNT),
    FIELD(budget, COUNT),         FIELD(threads, COUNT),
    FIELD(on_cpu, FLAG),          FIELD(train_data, FINGERPRINT),
    FIELD(dev_data, FINGERPRINT), FIELD(arithmetic, FINGERPRINT),
};

static json_t *to_json(const void *member, kind of) {
    if (of == FINGERPRINT)
        return json_sprintf("%016" PRIx64, *(const uint64_t *)member);
    if (of == FLAG)
        return json_boolean(*(const bool *)member);
    return of == COUNT ? json_integer(*(const int64_t *)member)
                       : json_real(*(const double *)member);
}

static bool from_json(void *member, kind of, const json_t *value) {
    if (of == FINGERPRINT && json_is_string(value))
        *(uint64_t *)member = strtoull(json_string_value(value), NULL, 16);
    else if (of == FLAG && json_is_boolean(value))
        *(bool *)member = json_is_true(value);
    else if (of == COUNT && json_is_integer(value) && json_integer_value(value) >= 0)
        *(int64_t *)member = json_integer_value(value);
    else if (of == REAL && json_is_number(value))
        *(double *)member = json_number_value(value);
    else
        return false;
    return true;
}

static sl_status parse(json_t *object, sl_run_state *state, sl_error *error) {
    for (int i = 0; i < SL_COUNT(fields); i++)
        if (!from_json((char *)state + fields[i].offset, fields[i].kind,
                       json_object_get(object, fields[i].name)))
            return sl_fail(error, "%s is missing or has the wrong type", fields[i].name);
    SL_TRY(
        sl_config_restore(&state->config, json_object_get(object, "config"), SL_ROLE_ANY, error));
    const char *bundled = json_string_value(json_object_get(object, "bundled_config"));
    snprintf(state->config.bundled, sizeof state->config.bundled, "%s", bundled ? bundled : "");
    state->lacks_bundled = !bundled;
    state->start_f1 = json_number_value(json_object_get(object, "start_f1"));
    return SL_OK;
}

sl_status sl_run_state_read(const char *folder, sl_run_state *state, sl_error *error) {
    json_t *object;
    sl_path path = sl_path_join(folder, SL_CHECKPOINT_STATE);
    SL_TRY(sl_json_read(path.text, &object, error));
    sl_status status = parse(object, state, error);
    if (status != SL_OK)
        sl_error_prefix(error, "%s", path.text);
    json_decref(object);
    return status;
}

sl_status sl_run_state_write(const char *folder, const sl_run_state *state, sl_error *error) {
    int version = sl_config_format_version(&state->config, SL_ROLE_ANY);
    json_t *object = json_pack("{si}", "format_version", version);
    int failed = 0;
    for (int i = 0; i < SL_COUNT(fields); i++)
        failed |=
            json_object_set_new(object, fields[i].name,
                                to_json((const char *)state + fields[i].offset, fields[i].kind));
    failed |=
        json_object_set_new(object, "config", sl_config_json(&state->config, SL_ROLE_ANY, version));
    if (state->start_f1 > 0)
        failed |= json_object_set_new(object, "start_f1", json_real(state->start_f1));
    if (!state->lacks_bundled)
        failed |= json_object_set_new(object, "bundled_config", json_string(state->config.bundled));
    sl_status status = sl_json_write(sl_path_join(folder, SL_CHECKPOINT_STATE).text,
                                     failed ? NULL : object, error);
    json_decref(object);
    return status;
}
