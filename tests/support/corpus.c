#include "tests/support/corpus.h"

#include "data/reader.h"

corpus *corpus_open(int least, const char *const *settings) {
    sl_error error;
    corpus *c = calloc(1, sizeof *c);
    sl_text lines = {0};
    if (!c)
        fail_with("out of memory");
    for (int i = 0; i < DOCUMENTS; i++) {
        sl_text_add(&lines, "{\"sentences\": [");
        for (int s = 0; s < least + i * 7 % least; s++)
            sl_text_printf(&lines, "%s[\"%s\", \"saw\", \"the\", \"ferry\", \".\"]", s ? ", " : "",
                           (s + i) % 3 ? "She" : "It");
        sl_text_add(&lines, "]}\n");
    }
    sl_reader *reader;
    c->path = scratch_file("corpus.jsonl", lines.data);
    assert_ok(sl_reader_open(&reader, c->path.text, (sl_read_options){0}, &error));
    for (int i = 0; i < DOCUMENTS; i++)
        assert_ok(sl_reader_next(reader, &c->documents[i], &(bool){0}, &error));
    sl_reader_close(reader);
    sl_text_free(&lines);
    c->rig = rig_open((rig_options){.reference = "coarse_to_fine", .settings = settings});
    return c;
}

void corpus_close(corpus *c) {
    for (int i = 0; i < DOCUMENTS; i++)
        sl_document_free(&c->documents[i]);
    rig_close(c->rig);
    free(c);
}

sl_status note_loss(void *context, sl_document *document, const sl_decoded *decoded,
                    sl_error *error) {
    (void)error;
    results *found = context;
    assert_string_equal(document->key, found->corpus->documents[found->count].key);
    found->losses[found->count++] = decoded->loss;
    return SL_OK;
}
