/* The files of an encoder, and of the tokenizer in a model folder. */
#ifndef SL_STORE_ENCODER_FOLDER_H
#define SL_STORE_ENCODER_FOLDER_H

#include "base/files.h"

enum { SL_CHOICES = 2 };

/* Any choice will do if all its files are there, and the first is preferred. */
typedef struct {
    const char *label;
    const char *choices[SL_CHOICES][2]; /* a name and NULL; the vocabulary's are in tokenizer/ */
    bool optional;
} sl_need;

enum { SL_NEED_CONFIG, SL_NEED_VOCABULARY, SL_NEED_TOKENIZER_CONFIG, SL_NEED_WEIGHTS, SL_NEEDS };

extern const sl_need sl_needs[SL_NEEDS];

/* The indexes of weights that are split over several files. */
extern const sl_need sl_shard_indexes;

/* From 0 on, each a list of names that ends in NULL; then NULL. */
const char *const *sl_need_choice(const sl_need *need, int choice);

/* The first file of the first choice that the folder has; "" if it has none. */
sl_path sl_need_find(const sl_need *need, const char *folder);

/* Always fails, saying what to do about weights in shards. */
sl_status sl_refuse_shards(const char *index, sl_error *error);

/* Calls `visit` with the path of each file that loading the folder's tokenizer reads, or would read
 * if it were there. */
typedef sl_status sl_file_visitor(void *context, const char *path, sl_error *error);
sl_status sl_tokenizer_files_visit(const char *folder, sl_file_visitor *visit, void *context,
                                   sl_error *error);

#endif
