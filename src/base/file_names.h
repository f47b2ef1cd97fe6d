/* The names of the files of runs, models and archives. Saved folders outlive a release, so none of
 * these may change. */
#ifndef SL_BASE_FILE_NAMES_H
#define SL_BASE_FILE_NAMES_H

/* In a run's folder. --force moves these three to SL_RUN_PREVIOUS and a number. */
#define SL_RUN_BEST "best"
#define SL_RUN_LAST "last"
#define SL_RUN_LOG "log.jsonl"
#define SL_RUN_PREVIOUS "previous-"

/* In a model folder, beside the tokenizer's files. An encoder's folder has the first two. */
#define SL_MODEL_CONFIG "config.json"
#define SL_MODEL_WEIGHTS "model.safetensors"
#define SL_CHECKSUMS "checksums.json"

/* What an encoder's folder may have in place of SL_MODEL_WEIGHTS. */
#define SL_PYTORCH_WEIGHTS "pytorch_model.bin"

/* What a checkpoint adds to a model folder. */
#define SL_CHECKPOINT_STATE "state.json"
#define SL_CHECKPOINT_OPTIMIZER "optimizer.safetensors"

/* AllenNLP's archive, and the two files in it that are read. */
#define SL_ARCHIVE "model.tar.gz"
#define SL_ARCHIVE_CONFIG "config.json"
#define SL_ARCHIVE_WEIGHTS "weights.th"

/* Endings: of a file or folder that is not whole, and of a folder that is being replaced. */
#define SL_PARTIAL ".partial"
#define SL_REPLACED ".old"

#endif
