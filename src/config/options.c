#include "config/options.h"

#include <string.h>

#include "base/text.h"

#define KEY(key) #key, offsetof(sl_config, key)
#define INTEGER(key, roles, value, least, most, unset) \
    KEY(key), SL_OPTION_INTEGER, roles, value, least, most, unset
#define REAL(key, roles, value, least, most, unset) \
    KEY(key), SL_OPTION_REAL, roles, value, least, most, unset
#define SWITCH(key, roles, value, unset) KEY(key), SL_OPTION_SWITCH, roles, value, 0, 0, unset
#define CHOICE(key, roles, value, words) KEY(key), SL_OPTION_CHOICE, roles, value, 0, 0, words
#define TEXT(key, roles) KEY(key), SL_OPTION_TEXT, roles, "", 0, 0, NULL

/* The format version that brought the key, and the value that stands for it in a saved file that
 * lacks it. A default may change; these two never do. */
#define SINCE(version, frozen_value) version, frozen_value

#define UNBOUNDED 9e18

enum {
    RESULT = SL_ROLE_RESULT,
    MODEL = SL_ROLE_RESULT | SL_ROLE_SAVED,
    SHAPE = SL_ROLE_RESULT | SL_ROLE_SAVED | SL_ROLE_FIXED,
    MEMORY = SL_ROLE_MEMORY,
    RUN = SL_ROLE_RUN,
};

/* A choice's words are in the order of its enum. */
const sl_option sl_options[] = {
    {CHOICE(precision, RESULT, "auto", "auto|fp32|tf32|bf16|fp16|int8"), SINCE(1, "auto"),
     "Number format of the matrix products. auto is the fastest that a GPU has, and fp32 on the "
     "CPU, where bf16 needs AVX-512 BF16 or AMX. int8 is for the CPU, to predict or to train "
     "adapters."},

    {TEXT(encoder.name, SHAPE), SINCE(1, ""),
     "A BERT, RoBERTa, XLM-R, DeBERTa-v3, ELECTRA or DistilBERT encoder: a Hugging Face hub name "
     "or a folder."},
    {SWITCH(encoder.load_weights, RESULT, "true", NULL), SINCE(1, "true"),
     "false starts the encoder from random weights."},
    {SWITCH(encoder.lowercase, SHAPE, "auto", "auto"), SINCE(1, "auto"),
     "Lowercase the words. auto follows the encoder's tokenizer, or else its vocabulary."},
    {INTEGER(encoder.segment_length, MODEL, "512", 3, 65536, NULL), SINCE(1, "512"),
     "Pieces that the encoder reads at once, counting [CLS] and [SEP]."},
    {SWITCH(encoder.sentence_breaks, MODEL, "false", NULL), SINCE(1, "false"),
     "End segments at sentence ends where one fits."},
    {INTEGER(encoder.layers, SHAPE, "all", 1, 1000, "all"), SINCE(2, "all"),
     "Use only this many of the encoder's lowest layers. The others are neither loaded nor saved."},
    {INTEGER(encoder.frozen_layers, RESULT, "0", 0, 1000, NULL), SINCE(1, "0"),
     "Leave this many of the lowest layers untrained, and with them the embeddings."},
    {INTEGER(encoder.lora_rank, SHAPE, "off", 1, 1024, "off"), SINCE(1, "off"),
     "Freeze the encoder, and train adapters of this rank beside its layers' matrices."},

    {INTEGER(model.max_span_width, SHAPE, "30", 1, 1000, NULL), SINCE(1, "30"),
     "Words in the widest mention."},
    {REAL(model.spans_per_word, MODEL, "0.4", 0, 1000, NULL), SINCE(1, "0.4"),
     "Candidate spans kept as possible mentions, for each word of the document."},
    {INTEGER(model.extra_spans, MODEL, "0", 0, 1e6, NULL), SINCE(1, "0"),
     "Spans kept beyond those, but at most one a word. A short text can be dense in mentions."},
    {INTEGER(model.max_antecedents, MODEL, "50", 1, 1e9, NULL), SINCE(1, "50"),
     "Antecedents that each kept span considers."},
    {SWITCH(model.coarse_to_fine, SHAPE, "true", NULL), SINCE(1, "true"),
     "Choose those antecedents by a bilinear score. false takes the nearest."},
    {INTEGER(model.inference_order, MODEL, "2", 1, SL_MOST_ORDERS, NULL), SINCE(1, "2"),
     "Rounds of pair scoring. Between rounds a span takes in its likely antecedents. "
     "A model trained with 1 must keep it."},
    {INTEGER(model.feature_size, SHAPE, "20", 1, 4096, NULL), SINCE(1, "20"),
     "Width of the span width, distance and speaker embeddings."},
    {INTEGER(model.hidden_size, SHAPE, "1500", 1, 65536, NULL), SINCE(1, "1500"),
     "Width of the mention and pair scorers' hidden layers."},
    {INTEGER(model.hidden_layers, SHAPE, "2", 1, SL_MOST_HIDDEN_LAYERS, NULL), SINCE(1, "2"),
     "Hidden layers in each scorer."},
    {REAL(model.dropout, MODEL, "0.3", 0, 0.99, NULL), SINCE(1, "0.3"), "Dropout in the scorers."},
    {REAL(model.lexical_dropout, MODEL, "0.2", 0, 0.99, NULL), SINCE(1, "0.2"),
     "Dropout on the word vectors."},
    {INTEGER(model.projection, SHAPE, "off", 1, 65536, "off"), SINCE(1, "off"),
     "Project the word vectors to this width, which makes the head small."},
    {REAL(model.mention_loss, MODEL, "0", 0, 1e6, NULL), SINCE(1, "0"),
     "Weight of a loss, summed over all candidates, for telling mentions from other spans."},
    {SWITCH(model.singletons, MODEL, "false", NULL), SINCE(1, "false"),
     "Report an unlinked span with a positive mention score as a cluster of one. Needs "
     "model.mention_loss."},
    {SWITCH(model.speakers, SHAPE, "false", NULL), SINCE(1, "false"),
     "Tell the pair scorer whether two spans have the same speaker."},
    {TEXT(model.entity_types, SHAPE), SINCE(2, ""),
     "Names parted by commas. With any, the model also tells each mention's type among these, its "
     "head word, its number and its form."},
    {SWITCH(model.compact, MODEL, "false", NULL), SINCE(2, "false"),
     "Save the best model in 16 bits, and without the adapters that were never trained. "
     "Checkpoints stay whole."},

    {TEXT(training.train_data, RUN), SINCE(1, ""),
     "The training documents, unless --train is given."},
    {TEXT(training.dev_data, RUN), SINCE(1, ""),
     "The validation documents, unless --dev is given."},
    {INTEGER(training.epochs, RESULT, "40", 1, 1e6, NULL), SINCE(1, "40"),
     "Passes over the training documents."},
    {INTEGER(training.patience, RESULT, "10", 1, 1e6, "off"), SINCE(1, "10"),
     "Stop after this many epochs without a better validation F1."},
    {INTEGER(training.max_steps, RUN, "off", 1, UNBOUNDED, "off"), SINCE(1, "off"),
     "Stop after this step. The schedule stays as it was."},
    {INTEGER(training.checkpoint_every, RUN, "off", 1, UNBOUNDED, "off"), SINCE(1, "off"),
     "Steps between checkpoints, beside the one after each epoch."},
    {INTEGER(training.documents_per_step, RESULT, "1", 1, 1e9, NULL), SINCE(1, "1"),
     "Documents whose mean gradient makes one step. It costs no memory."},
    {SWITCH(training.shuffle, RESULT, "true", NULL), SINCE(1, "true"),
     "Take the documents in a new order each epoch."},
    {INTEGER(training.seed, RESULT, "13", 0, UNBOUNDED, NULL), SINCE(1, "13"),
     "Seed of the initial weights, the shuffling and dropout."},
    {CHOICE(training.optimizer, RESULT, "adamw", "adamw|adafactor|sgd"), SINCE(1, "adamw"),
     "adamw keeps two numbers a weight; the others keep next to none."},
    {REAL(training.learning_rate, RESULT, "0.0003", 0, 1e6, NULL), SINCE(1, "0.0003"),
     "The head's highest rate."},
    {REAL(training.encoder_learning_rate, RESULT, "0.00001", 0, 1e6, NULL), SINCE(1, "0.00001"),
     "The encoder's highest rate."},
    {CHOICE(training.schedule, RESULT, "slanted_triangular", "slanted_triangular|constant"),
     SINCE(1, "slanted_triangular"),
     "slanted_triangular climbs from 1/32 of the rate to all of it, and falls back."},
    {REAL(training.cut_frac, RESULT, "0.06", 0, 1, NULL), SINCE(1, "0.06"),
     "The share of all steps during which the rate climbs."},
    {REAL(training.weight_decay, RESULT, "0", 0, 1000, NULL), SINCE(1, "0"),
     "Decay of every trained parameter."},
    {REAL(training.grad_norm, RESULT, "off", 1e-9, UNBOUNDED, "off"), SINCE(1, "off"),
     "Scale the gradient down to at most this norm."},
    {REAL(training.attribute_loss, RESULT, "0.25", 0, 1e6, NULL), SINCE(2, "0.25"),
     "Weight of the loss on the data's mention_attributes, for a model with model.entity_types."},
    {INTEGER(training.max_sentences, RESULT, "off", 1, 2e9, "off"), SINCE(1, "off"),
     "Truncate each training document to this many sentences."},
    {INTEGER(training.max_words, RESULT, "off", 1, 2e9, "off"), SINCE(1, "off"),
     "Split training documents, at sentence ends if possible, into parts of at most this many "
     "words."},

    {REAL(prediction.mention_threshold, MODEL, "off", -1e9, 1e9, "off"), SINCE(1, "off"),
     "Drop kept spans whose mention score is at or below this. Harmful without "
     "model.mention_loss."},
    {REAL(prediction.link_threshold, MODEL, "0", -1e9, 1e9, NULL), SINCE(1, "0"),
     "Link a span only if its best antecedent scores above this. Higher gives fewer, surer links."},
    {INTEGER(prediction.window_words, MODEL, "4096", 1, 2e9, "off"), SINCE(1, "4096"),
     "Predict a longer document in windows of at most this many words, with a memory of the "
     "earlier windows' entities."},
    {SWITCH(prediction.anchor_names, MODEL, "auto", "auto"), SINCE(1, "auto"),
     "Link entities at a document's end, by their names, genders and turns of speech. auto does so "
     "only in a "
     "document of several windows."},
    {SWITCH(prediction.anchor_speakers, MODEL, "true", NULL), SINCE(2, "true"),
     "Keep each speaker's \"I\" in one cluster, and two speakers' apart: in a transcript, or with "
     "model.speakers."},
    {SWITCH(prediction.expect_english, MODEL, "false", NULL), SINCE(2, "false"),
     "Warn of a document that is plainly in another language."},
    {SWITCH(prediction.prefer_int8, MODEL, "false", NULL), SINCE(2, "false"),
     "Make precision=auto mean int8 when this model predicts on the CPU."},

    {INTEGER(memory.segments_per_batch, MEMORY, "auto", 1, UNBOUNDED, "auto"), SINCE(1, "auto"),
     "Segments that go through the encoder together."},
    {INTEGER(memory.span_tile, MEMORY, "auto", 1, UNBOUNDED, "auto"), SINCE(1, "auto"),
     "Candidates scored at a time."},
    {INTEGER(memory.pair_tile, MEMORY, "auto", 1, UNBOUNDED, "auto"), SINCE(1, "auto"),
     "Pairs scored at a time, rounded to whole spans' antecedents."},
    {CHOICE(memory.recompute, MEMORY, "auto", "auto|none|segments|layers"), SINCE(1, "auto"),
     "What the encoder computes again instead of keeping: nothing, each micro-batch, or each layer "
     "too."},
    {SWITCH(memory.optimizer_on_host, MEMORY, "auto", "auto"), SINCE(1, "auto"),
     "Keep AdamW's moments in main memory instead of on the GPU."},
    {0},
};

_Static_assert(sizeof sl_options / sizeof *sl_options <= SL_MOST_OPTIONS, "raise that");

void sl_option_describe(const sl_option *option, sl_text *text) {
    if (option->type == SL_OPTION_CHOICE) {
        for (const char *c = option->words; *c; c++)
            sl_text_append(text, *c == '|' ? ", " : c, *c == '|' ? 2 : 1);
        return;
    }
    const char *number = option->type == SL_OPTION_INTEGER ? "a whole number" : "a number";
    if (option->type == SL_OPTION_TEXT)
        sl_text_add(text, "text");
    else if (option->type == SL_OPTION_SWITCH)
        sl_text_add(text, "true, false");
    else if (option->least <= -1e9)
        sl_text_add(text, number);
    else if (option->most >= 1e6)
        sl_text_printf(text, "%s from %g", number, option->least);
    else
        sl_text_printf(text, "%s from %g to %g", number, option->least, option->most);
    if (option->words)
        sl_text_printf(text, ", %s", option->words);
}
