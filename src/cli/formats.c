#include "cli/formats.h"

const sl_flag sl_input_flags[] = {
    {"from", 0, "FORM", "text, jsonl, conll, conllu or a JSON dialect (default: by content)",
     false},
    {0},
};

const sl_flag sl_output_flags[] = {
    {"format", 0, "FORMAT", "jsonl, conll, conllu, allennlp, resolved, text or html", false},
    {"output-file", 0, "FILE", "write here instead of to standard output", false},
    {0},
};
