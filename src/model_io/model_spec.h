/* All that defines a model before any of it is allocated: its settings, its encoder's shape, its
 * tokenizer, and where its weights are. */
#ifndef SL_MODEL_IO_MODEL_SPEC_H
#define SL_MODEL_IO_MODEL_SPEC_H

#include "base/log.h"
#include "model/architecture.h"
#include "runtime/job.h"
#include "store/archive.h"
#include "tokenizer/tokenizer.h"

typedef enum {
    SL_FROM_ENCODER, /* a new head, on the encoder's weights or random ones */
    SL_FROM_FOLDER,  /* one of our model folders */
    SL_FROM_ARCHIVE  /* AllenNLP's model.tar.gz */
} sl_origin;

typedef struct {
    sl_config config;
    sl_architecture architecture;
    sl_tokenizer *tokenizer;
    sl_origin origin;
    sl_path beside;  /* the folder in which a relative encoder is sought second */
    sl_path weights; /* "" for an encoder's, which are fetched only when they are needed */
    /* NAME@REVISION on the hub, if the model is adapters and a head on that encoder's weights. */
    sl_path base;
    sl_path encoder_folder; /* where its encoder was found; "" if a model folder holds it all */
    int64_t stored_rank;    /* of the adapters in `weights` */
    bool stored_compact;    /* `weights` may lack the adapters that were never trained */
    const char *new_stem; /* the parameters whose names start so are not from `weights`; or NULL */
    sl_path label;        /* the model as the user named it */
    sl_unpacked unpacked;
} sl_model_spec;

/* Whether the path is a MODEL rather than a CONFIG. */
bool sl_names_model(const char *path);

/* A trained model: a run's folder, a model folder, an archive, a hub name or a bundled name. Close
 * it even after a failure. */
sl_status sl_model_spec_open_model(sl_model_spec *spec, const char *path,
                                   sl_assignments assignments, const sl_log *log, sl_error *error);

/* A model to train by `config`, which was read from `config_path`. It starts from the trained model
 * `init`, or if that is NULL from the encoder. Close it even after a failure. */
sl_status sl_model_spec_open_config(sl_model_spec *spec, const sl_config *config,
                                    const char *config_path, const char *init, const sl_log *log,
                                    sl_error *error);

/* A job for this model, to which the caller adds its documents. */
sl_job sl_model_spec_job(const sl_model_spec *spec, sl_device_options devices);

/* Whether the base encoder's weights stay the hub's, so that a saved model need only name them. */
bool sl_model_spec_names_base(const sl_model_spec *spec);

/* Removes an unpacked archive, once its weights are loaded. */
void sl_model_spec_release_files(sl_model_spec *spec);

void sl_model_spec_close(sl_model_spec *spec);

#endif
