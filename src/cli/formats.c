#include "cli/formats.h"

const sl_flag sl_input_flags[] = {
    {"from", 0, "FORM",
     "text, markdown, html, transcript, csv, tsv, jsonl, conll, conllu or a JSON dialect", false},
    {"text-field", 0, "NAME", "the column or JSON key that has the text (default: text)", false},
    {"id-field", 0, "NAME", "the one that names each document", false},
    {0},
};

const sl_flag sl_mention_flags[] = {
    {"mentions-field", 0, "NAME",
     "cluster just the spans listed there; clusters takes the gold ones", false},
    {0},
};

const sl_flag sl_output_flags[] = {
    {"format", 0, "FORMAT",
     "jsonl, entities, resolved, edits, text, html, conll, conllu or allennlp", false},
    {"output-file", 0, "FILE", "write here instead of to standard output", false},
    {"replace", 0, "WHAT", "pronouns (the default), or descriptions such as \"the company\" too",
     false},
    {"aliases", 0, "FILE", "a line for each entity, with tabs between its names", false},
    {"keep-text", 0, NULL, "keep the raw text in JSON Lines, to convert it later", false},
    {"skip-bad", 0, NULL, "go on past a bad record or file, with a warning", false},
    {0},
};

sl_read_options sl_reading_arguments(const sl_arguments *arguments, const sl_outputs *outputs,
                                     const sl_log *log) {
    return (sl_read_options){.from = sl_argument(arguments, "from"),
                             .text_field = sl_argument(arguments, "text-field"),
                             .id_field = sl_argument(arguments, "id-field"),
                             .mentions_field = sl_argument(arguments, "mentions-field"),
                             .keep_text = sl_argument(arguments, "keep-text") != NULL,
                             .outputs = outputs,
                             .log = log};
}
