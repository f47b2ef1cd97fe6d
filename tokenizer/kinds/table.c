#include "tokenizer/kinds/table.h"

#include "base/array.h"

extern const sl_tokenizer_kind sl_bert_tokenizer, sl_roberta_tokenizer, sl_xlm_roberta_tokenizer,
    sl_deberta_tokenizer;

static const sl_tokenizer_source sources[] = {
    {{"vocab.txt"}, &sl_bert_tokenizer},
    {{"tokenizer.json"}, NULL},
    {{"vocab.json", "merges.txt"}, &sl_roberta_tokenizer},
    {{"sentencepiece.bpe.model"}, &sl_xlm_roberta_tokenizer},
    {{"spm.model"}, &sl_deberta_tokenizer},
};

const sl_tokenizer_source *sl_tokenizer_source_at(int index) {
    return index < SL_COUNT(sources) ? &sources[index] : NULL;
}

const sl_tokenizer_kind *sl_tokenizer_kind_of_json(const sl_tokenizer_json *file) {
    for (int i = 0; i < SL_COUNT(sources); i++)
        if (sources[i].kind && sources[i].kind->recognizes(file))
            return sources[i].kind;
    return NULL;
}
