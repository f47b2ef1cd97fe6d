/* Finds an encoder's files: in a folder, in the Hugging Face cache, or on the hub. */
#ifndef SL_STORE_HUB_HUB_H
#define SL_STORE_HUB_HUB_H

#include "base/files.h"
#include "base/log.h"

typedef struct {
    sl_path folder;
    sl_path weights;   /* model.safetensors, else pytorch_model.bin; "" unless asked for */
    char revision[48]; /* the commit that the files came from; "" for a folder */
} sl_encoder_files;

/* `name` is a folder, sought from the working directory and then in `beside` (the folder of the
 * config that names it, or NULL). Failing that, it is a name on the hub, which may end in
 * @REVISION: a commit's hash, a branch or a tag, by default main. What the cache lacks is
 * downloaded; the network is not used when the cache has everything.
 *
 * The folder holds config.json. One from the hub also holds one of the tokenizer's choices of
 * files, and tokenizer_config.json if the repository has one. docs/encoders.md lists the
 * environment variables.
 *
 * Each file that will be read is verified, and a damaged one in the cache is downloaded again. */
sl_status sl_encoder_locate(const char *name, const char *beside, bool with_weights,
                            const sl_log *log, sl_encoder_files *files, sl_error *error);

/* Whether that would find the config and the tokenizer without the network. */
bool sl_encoder_is_local(const char *name, const char *beside);

/* sl_encoder_locate with weights, but verifying nothing, for a caller that verifies while it loads.
 */
sl_status sl_encoder_locate_unverified(const char *name, const char *beside, const sl_log *log,
                                       sl_encoder_files *files, sl_error *error);

/* By its folder's checksums.json, and by the hash that the hub gave for it. If it sets
 * `*blob_is_damaged`, sl_encoder_locate will repair the file or say why not. */
sl_status sl_encoder_verify_file(const char *path, const sl_log *log, bool *blob_is_damaged,
                                 sl_error *error);

/* Whether a MODEL is OWNER/NAME[@REVISION] on the hub, and not a path. If there is a folder OWNER,
 * or NAME ends as a file's does, it is a path. */
bool sl_is_hub_model(const char *name);

/* Gives the cache's folder of a model that was uploaded as its model folder, and downloads what
 * that lacks. */
sl_status sl_hub_model_locate(const char *name, const sl_log *log, sl_path *folder,
                              sl_error *error);

#endif
