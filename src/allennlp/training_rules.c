/* The data loaders and the trainer. Keys and defaults are those of AllenNLP 2.10.1. */
#include <string.h>

#include "allennlp/rules.h"
#include "base/array.h"

#define ACCUMULATE "trainer.num_gradient_accumulation_steps takes several documents a step"
#define DEVICE_FLAG "--device chooses the device"

static bool is_validation(const char *key) {
    return sl_starts_with(key, "validation");
}

static void translate_shuffle(sl_translation *translation, const char *key, json_t *shuffle) {
    const json_t *loader = sl_config_member(translation->config, "data_loader");
    if (is_validation(key))
        return;
    if (sl_config_member(loader, "batch_sampler"))
        sl_translate_literal(translation, key, "true", "training.shuffle");
    else
        sl_translate_value(translation, key, shuffle ? shuffle : json_false(), "training.shuffle");
}

/* With one document a batch, sorting them into buckets changes nothing. */
static void translate_sampler(sl_translation *translation, const char *key, json_t *sampler) {
    static const sl_rule rules[] = {
        {SL_TYPE("bucket", NULL)},
        {SL_ONLY(batch_size, 1, ACCUMULATE)},
        {SL_ONLY(shuffle, true, "without a batch_sampler, documents come in the file's order")},
        {SL_HARMLESS(sorting_keys)},
        {SL_HARMLESS(padding_noise)},
        {SL_HARMLESS(drop_last)},
        {0},
    };
    if (sampler)
        sl_translate_section(translation, key, sampler, rules);
}

void sl_translate_loader(sl_translation *translation, const char *key, json_t *loader) {
    static const sl_rule rules[] = {
        {SL_ONLY(type, "multiprocess", NULL)},
        {SL_ONLY(batch_size, 1, ACCUMULATE)},
        {SL_CUSTOM(batch_sampler, translate_sampler)},
        {SL_CUSTOM(shuffle, translate_shuffle)},
        {SL_ONLY(batches_per_epoch, null, "an epoch is one pass over the documents")},
        {SL_NOTED(cuda_device, DEVICE_FLAG)},
        {SL_HARMLESS(drop_last)},
        {SL_HARMLESS(num_workers)},
        {SL_HARMLESS(max_instances_in_memory)},
        {SL_HARMLESS(start_method)},
        {SL_HARMLESS(quiet)},
        {0},
    };
    if (loader || !is_validation(key))
        sl_translate_section(translation, key, loader, rules);
    if (json_is_object(loader) && !sl_config_member(loader, "batch_size") &&
        !sl_config_member(loader, "batch_sampler"))
        sl_refuse_setting(translation, key, loader, "expected a batch_size or a batch_sampler");
}

/* A group is [patterns, options], and may give the whole encoder or the whole head its own rate. */
static void translate_group(sl_translation *translation, const char *key, const json_t *group) {
    static const sl_rule rules[] = {
        {SL_HARMLESS(lr)}, /* taken below */
        {SL_MAYBE(weight_decay, "training.weight_decay")},
        {SL_ONLY(requires_grad, true, SL_FREEZING_HINT)},
        {0},
    };
    json_t *options = json_array_get(group, 1);
    const json_t *rate = sl_config_member(options, "lr");
    sl_picked picked = sl_parameters_picked(json_array_get(group, 0));
    if (picked.encoder == SL_PICKS_SOME || picked.head == SL_PICKS_SOME ||
        (picked.encoder == SL_PICKS_NONE && picked.head == SL_PICKS_NONE)) {
        sl_refuse_setting(translation, key, group,
                          "a group must be the whole encoder (.*transformer.*) or the whole head");
        return;
    }
    sl_config_key options_key = sl_config_subkey(key, "1");
    sl_config_key rate_key = sl_config_subkey(options_key.text, "lr");
    sl_translate_section(translation, options_key.text, options, rules);
    if (rate && picked.encoder == SL_PICKS_ALL)
        sl_translate_value(translation, rate_key.text, rate, "training.encoder_learning_rate");
    if (rate && picked.head == SL_PICKS_ALL)
        sl_translate_value(translation, rate_key.text, rate, "training.learning_rate");
}

static void translate_groups(sl_translation *translation, const char *key, json_t *groups) {
    if (groups && !json_is_array(groups))
        sl_refuse_setting(translation, key, groups, "expected a list of [patterns, options]");
    for (size_t i = 0; i < json_array_size(groups); i++)
        translate_group(translation, sl_config_subkey(key, sl_label_count((int64_t)i).text).text,
                        json_array_get(groups, i));
}

/* The rate of whatever no group has taken. */
static void translate_rate(sl_translation *translation, const char *key, json_t *rate) {
    static const char *const sides[] = {"training.learning_rate", "training.encoder_learning_rate"};
    int64_t refused = translation->refusals.length;
    for (int64_t i = 0; i < SL_COUNT(sides) && translation->refusals.length == refused; i++) {
        if (json_object_get(translation->origins, sides[i]))
            continue;
        if (rate)
            sl_translate_value(translation, key, rate, sides[i]);
        else
            sl_translate_literal(translation, key, "1e-5", sides[i]);
    }
}

static void translate_optimizer(sl_translation *translation, const char *key, json_t *optimizer) {
    static const sl_rule rules[] = {
        {SL_TYPE("huggingface_adamw", NULL)},
        {SL_COPY(weight_decay, "training.weight_decay", 0)},
        {SL_CUSTOM(parameter_groups, translate_groups)},
        {SL_CUSTOM(lr, translate_rate)},
        {"betas", SL_RULE_ONLY, .value = "[0.9, 0.999]"},
        {SL_ONLY(eps, 1e-8, NULL)},
        {SL_ONLY(correct_bias, true, NULL)},
        {0},
    };
    sl_translate_literal(translation, key, "\"adamw\"", "training.optimizer");
    sl_translate_section(translation, key, optimizer, rules);
}

static void translate_schedule(sl_translation *translation, const char *key, json_t *scheduler) {
    static const sl_rule rules[] = {
        {SL_TYPE("slanted_triangular", "without a scheduler the rate is constant")},
        {SL_COPY(cut_frac, "training.cut_frac", 0.1)},
        {SL_MAYBE(num_epochs, "training.epochs")},
        {SL_ONLY(num_steps_per_epoch, null, "leave it out: the steps are counted from the data")},
        {SL_ONLY(ratio, 32, NULL)},
        {SL_ONLY(last_epoch, -1, "--recover goes on with a run")},
        {SL_ONLY(gradual_unfreezing, false, NULL)},
        {SL_ONLY(discriminative_fine_tuning, false, NULL)},
        {SL_HARMLESS(decay_factor)}, /* of discriminative fine-tuning */
        {0},
    };
    sl_translate_literal(translation, key, scheduler ? "\"slanted_triangular\"" : "\"constant\"",
                         "training.schedule");
    if (scheduler)
        sl_translate_section(translation, key, scheduler, rules);
}

/* true only has AllenNLP log the norm. */
static void translate_norm(sl_translation *translation, const char *key, json_t *norm) {
    if (norm && !json_is_boolean(norm))
        sl_translate_value(translation, key, norm, "training.grad_norm");
    else
        sl_translate_literal(translation, key, "\"off\"", "training.grad_norm");
}

static void translate_metric(sl_translation *translation, const char *key, json_t *metric) {
    const char *name =
        json_string_value(json_array_size(metric) == 1 ? json_array_get(metric, 0) : metric);
    if (metric && (!name || strcmp(name, "+coref_f1") != 0))
        sl_refuse_setting(translation, key, metric, "only \"+coref_f1\" is supported");
    else if (!metric && sl_config_member(translation->config, "validation_data_path"))
        sl_warn(translation->log,
                "%s is not set: the best model is the one with the highest "
                "coref_f1, where AllenNLP would take the lowest loss",
                key);
}

static void translate_checkpointer(sl_translation *translation, const char *key, json_t *section) {
    static const char kept[] = "a run keeps its best model and its last checkpoint";
    static const sl_rule rules[] = {
        {SL_ONLY(type, "default", NULL)},
        {SL_MAYBE(save_every_num_batches, "training.checkpoint_every")},
        {SL_NOTED(save_every_num_seconds, "save_every_num_batches sets the interval")},
        {SL_NOTED(keep_most_recent_by_count, kept)},
        {SL_NOTED(keep_most_recent_by_age, kept)},
        {SL_NOTED(num_serialized_models_to_keep, kept)},
        {SL_HARMLESS(save_completed_epochs)},
        {0},
    };
    if (section)
        sl_translate_section(translation, key, section, rules);
}

static bool only_reports(const char *callback) {
    static const char *const names[] = {"tensorboard",       "wandb",
                                        "console_logger",    "track_epoch_callback",
                                        "confidence_checks", "sanity_checks"};
    for (int64_t i = 0; callback && i < SL_COUNT(names); i++)
        if (strcmp(callback, names[i]) == 0)
            return true;
    return false;
}

static void translate_callbacks(sl_translation *translation, const char *key, json_t *callbacks) {
    if (callbacks && !json_is_array(callbacks))
        sl_refuse_setting(translation, key, callbacks, "expected a list");
    for (size_t i = 0; i < json_array_size(callbacks); i++) {
        const json_t *callback = json_array_get(callbacks, i);
        const char *type = json_string_value(
            json_is_object(callback) ? json_object_get(callback, "type") : callback);
        if (only_reports(type))
            sl_note(translation->log, "%s: %s is not used: each step goes to log.jsonl", key, type);
        else
            sl_refuse_setting(translation,
                              sl_config_subkey(key, sl_label_count((int64_t)i).text).text, callback,
                              "callbacks are Python, and are not run");
    }
}

void sl_translate_trainer(sl_translation *translation, const char *key, json_t *trainer) {
    static const sl_rule rules[] = {
        {SL_ONLY(type, "gradient_descent", NULL)},
        {SL_COPY(num_epochs, "training.epochs", 20)},
        {SL_COPY(patience, "training.patience", "off")},
        {SL_COPY(num_gradient_accumulation_steps, "training.documents_per_step", 1)},
        {SL_CUSTOM(optimizer, translate_optimizer)},
        {SL_CUSTOM(learning_rate_scheduler, translate_schedule)},
        {SL_CUSTOM(grad_norm, translate_norm)},
        {SL_CUSTOM(validation_metric, translate_metric)},
        {SL_CUSTOM(checkpointer, translate_checkpointer)},
        {SL_CUSTOM(callbacks, translate_callbacks)},
        {SL_ONLY(grad_clipping, null, "grad_norm clips the gradient's norm instead")},
        {SL_ONLY(no_grad, null, SL_FREEZING_HINT)},
        {SL_ONLY(momentum_scheduler, null, NULL)},
        {SL_ONLY(moving_average, null, NULL)},
        {SL_NOTED(cuda_device, DEVICE_FLAG)},
        {SL_NOTED(use_amp, "the key precision sets the number format")},
        {SL_HARMLESS(grad_scaling)},
        {SL_HARMLESS(enable_default_callbacks)},
        {SL_HARMLESS(run_confidence_checks)},
        {SL_HARMLESS(run_sanity_checks)},
        {0},
    };
    sl_translate_section(translation, key, trainer, rules);
}
