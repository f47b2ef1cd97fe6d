#include "model_io/unused_weights.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/classes.h"

enum { MOST_NAMED = 12 };

/* The number of the encoder's layer that a tensor or an adapter belongs to, or -1. */
static int64_t layer_of(const sl_model *model, const char *name) {
    const char *stems[] = {"encoder.layer.", model->architecture.family->layer_stem, "adapters."};
    for (int i = 0; i < SL_COUNT(stems); i++) {
        const char *stem = strstr(name, stems[i]);
        if (stem && isdigit((unsigned char)stem[strlen(stems[i])]))
            return sl_min(strtoll(stem + strlen(stems[i]), NULL, 10), INT32_MAX);
    }
    return -1;
}

static int64_t layers_in(const sl_model *model, const sl_weights *file) {
    int64_t layers = 0;
    for (int64_t i = 0; i < sl_weights_count(file); i++)
        layers = sl_max(layers, layer_of(model, sl_weights_at(file, i)->name) + 1);
    return layers;
}

/* transformers saves these with an encoder, but no coreference model trains or reads them. */
static bool is_bystander(const sl_model *model, const char *name) {
    for (const char *const *ending = model->architecture.encoder->ignored_tensors;
         ending && *ending; ending++)
        if (sl_ends_with(name, *ending))
            return true;
    return strstr(name, "pooler.") || sl_ends_with(name, "position_ids") ||
           sl_ends_with(name, "token_type_ids");
}

static bool matters_in_trained(const sl_model *model, const char *name) {
    /* With other types this layer starts again, of which there has been a note. */
    if (sl_has_attributes(&model->config) && sl_starts_with(name, SL_CLASS_OUTPUT_STEM))
        return false;
    bool is_gate =
        sl_starts_with(name, "head.gate.") || sl_starts_with(name, "_span_updating_gated_sum.");
    /* model.inference_order=1 is a documented way to predict without the gate. */
    return model->all.gradient.data || !is_gate;
}

static bool matters_in_base(const sl_model *model, const char *name) {
    return layer_of(model, name) >= 0 || strstr(name, "embeddings.");
}

/* Leaves out whole layers, which are reported together. */
static void name_unused(const sl_model *model, const sl_weights *file,
                        bool (*matters)(const sl_model *, const char *), const char *label,
                        const sl_log *log) {
    int64_t count = 0;
    for (int64_t i = 0; i < sl_weights_count(file); i++) {
        const sl_stored_tensor *tensor = sl_weights_at(file, i);
        if (tensor->was_read || is_bystander(model, tensor->name) ||
            layer_of(model, tensor->name) >= model->architecture.layers ||
            !matters(model, tensor->name))
            continue;
        if (++count <= MOST_NAMED)
            sl_warn(log, "%s: the settings have no use for the trained tensor %s", label,
                    tensor->name);
    }
    if (count > MOST_NAMED)
        sl_warn(log, "%s: nor for %s more", label, sl_label_count(count - MOST_NAMED).text);
}

static bool has_more_layers(const sl_model *model, const sl_weights *file, const char *label,
                            sl_error *said) {
    int64_t stored = layers_in(model, file), used = model->architecture.layers;
    if (stored <= used)
        return false;
    sl_error_set(said,
                 "%s has weights for %" PRId64 " encoder layers, but %s has only %" PRId64
                 " (%s), so the top ",
                 label, stored, model->config.encoder.name.text, used,
                 model->config.encoder.layers ? "encoder.layers" : "num_hidden_layers");
    if (stored - used == 1)
        sl_error_append(said, "layer");
    else
        sl_error_append(said, "%" PRId64 " layers", stored - used);
    return true;
}

sl_status sl_report_unused_trained(const sl_model *model, const sl_weights *file, const char *label,
                                   const sl_log *log, sl_error *error) {
    bool training = model->all.gradient.data;
    int64_t asked = model->config.encoder.layers, stored = layers_in(model, file);
    if (training && asked && asked < stored) {
        sl_note(log,
                "%s has %" PRId64 " encoder layers, and encoder.layers keeps %" PRId64
                ", so the head must learn again from a lower one.",
                label, stored, asked);
    } else if (has_more_layers(model, file, label, error)) {
        if (!training) {
            sl_error_append(error, " would be dropped; use the encoder that it was trained with");
            return SL_ERROR;
        }
        sl_warn(log,
                "%s will be dropped, and the head must learn again from a lower one; to keep all "
                "of them, set encoder.name to the encoder that it was trained with",
                error->message);
    }
    name_unused(model, file, matters_in_trained, label, log);
    return SL_OK;
}

void sl_report_unused_base(const sl_model *model, const sl_weights *file, const char *label,
                           const sl_log *log) {
    sl_error said;
    if (!model->config.encoder.layers && has_more_layers(model, file, label, &said))
        sl_warn(log,
                "%s will be dropped; to keep all of them, raise that number in its config.json",
                said.message);
    name_unused(model, file, matters_in_base, label, log);
}
