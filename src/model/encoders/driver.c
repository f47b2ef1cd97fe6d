#include "model/encoders/driver.h"

#include "base/array.h"
#include "model/gradients.h"

bool sl_encoder_trains(const sl_pass *pass) {
    const sl_model *model = pass->model;
    return pass->training && model->config.encoder.frozen_layers < model->architecture.layers;
}

static const sl_encoder *encoder_of(const sl_pass *pass) {
    return pass->model->architecture.encoder;
}

static bool recomputes_layers(const sl_pass *pass) {
    return pass->tiling.recompute == SL_RECOMPUTE_LAYERS;
}

/* Micro-batches are cut from the first segment up to the first kept one, and from there on. Short
 * segments count for their share of a full one. */
static int64_t batch_end(const sl_pass *pass, const sl_encoding *encoding, int64_t first) {
    const int32_t *starts = pass->example->segment_starts;
    int64_t limit =
        first < encoding->first_kept ? encoding->first_kept : pass->example->segment_count;
    int64_t end = first + sl_min(pass->tiling.segments_per_batch, limit - first);
    int64_t most_pieces = (end - first) * pass->model->config.encoder.segment_length;
    while (end < limit && starts[end + 1] - starts[first] <= most_pieces)
        end++;
    return end;
}

static sl_batch batch_at(const sl_pass *pass, const sl_encoding *encoding, int64_t first) {
    int64_t count = batch_end(pass, encoding, first) - first, longest = 0;
    const int32_t *starts = pass->example->segment_starts + first;
    for (int64_t s = 0; s < count; s++)
        longest = sl_max(longest, starts[s + 1] - starts[s]);
    sl_segments segments = {starts, sl_rows(encoding->segment_starts, first, count + 1), count,
                            longest, pass->model->architecture.heads};
    int64_t rows = starts[count] - starts[0];
    return (sl_batch){.segments = segments,
                      .pieces = sl_rows(encoding->pieces, starts[0], rows),
                      .shares = sl_rows(encoding->shares, starts[0], rows)};
}

static void take_store(const sl_pass *pass, sl_encoder_store *store, int64_t first_piece,
                       int64_t rows) {
    const sl_model *model = pass->model;
    store->first_piece = first_piece;
    for (int64_t layer = model->config.encoder.frozen_layers; layer < model->architecture.layers;
         layer++) {
        store->inputs[layer] =
            sl_activations(pass, SL_FOR_ENCODER, rows, model->architecture.hidden);
        if (!recomputes_layers(pass))
            store->states[layer] = encoder_of(pass)->take_state(pass, rows, true);
    }
}

static sl_tensor stored_input(const sl_encoder_store *store, const sl_batch *batch, int64_t layer) {
    return sl_rows(store->inputs[layer], batch->segments.starts[0] - store->first_piece,
                   batch->pieces.rows);
}

static sl_layer_state stored_state(const sl_encoder_store *store, const sl_batch *batch,
                                   int64_t layer) {
    sl_layer_state state = store->states[layer];
    for (int i = 0; i < SL_MOST_STATE; i++)
        state.tensors[i] = sl_rows(state.tensors[i], batch->segments.starts[0] - store->first_piece,
                                   batch->pieces.rows);
    return state;
}

static void start_batch(const sl_pass *pass, sl_batch *batch, bool backward) {
    if (encoder_of(pass)->start_batch)
        encoder_of(pass)->start_batch(pass, batch, backward);
}

/* Either of `store` and `words` may be absent. */
static void encode(const sl_pass *pass, sl_batch *batch, const sl_encoder_store *store,
                   sl_tensor words) {
    const sl_architecture *shape = &pass->model->architecture;
    int64_t first_stored = store ? pass->model->config.encoder.frozen_layers : shape->layers;
    /* The backward pass of recomputed layers starts from the last layer's input. */
    int64_t layers = shape->layers - (!words.data && recomputes_layers(pass));
    sl_mark mark = sl_pass_mark(pass);
    start_batch(pass, batch, false);
    sl_tensor hidden = sl_activations(pass, SL_FOR_ENCODER, batch->pieces.rows, shape->hidden);
    sl_tensor in = store && first_stored == 0 ? stored_input(store, batch, 0) : hidden;
    encoder_of(pass)->embeddings_forward(pass, batch, in);
    for (int64_t layer = 0; layer < layers; layer++) {
        bool stores_output = store && layer + 1 >= first_stored && layer + 1 < shape->layers;
        sl_tensor out = stores_output ? stored_input(store, batch, layer + 1) : hidden;
        sl_mark before_layer = sl_pass_mark(pass);
        sl_layer_state state = store && layer >= first_stored && !recomputes_layers(pass)
                                   ? stored_state(store, batch, layer)
                                   : encoder_of(pass)->take_state(pass, hidden.rows, false);
        encoder_of(pass)->layer_forward(pass, batch, layer, out, in, &state);
        sl_pass_give_back(pass, before_layer);
        in = out;
    }
    if (words.data)
        SL_RUN(pass, scatter_add, words, sl_column(batch->pieces, SL_PIECE_WORD), 0, hidden,
               SL_ABSENT, batch->shares);
    sl_pass_give_back(pass, mark);
}

static void encode_backward(const sl_pass *pass, sl_batch *batch, const sl_encoder_store *store,
                            sl_tensor d_words, bool is_last) {
    const sl_model *model = pass->model;
    int64_t rows = batch->pieces.rows, frozen = model->config.encoder.frozen_layers;
    sl_mark mark = sl_pass_mark(pass);
    start_batch(pass, batch, true);
    sl_tensor gradient = sl_activations(pass, SL_FOR_ENCODER, rows, model->architecture.hidden);
    SL_RUN(pass, gather, gradient, d_words, sl_column(batch->pieces, SL_PIECE_WORD), batch->shares);
    for (int64_t layer = model->architecture.layers - 1; layer >= frozen; layer--) {
        sl_mark before_layer = sl_pass_mark(pass);
        sl_tensor in = stored_input(store, batch, layer);
        sl_layer_state state;
        if (recomputes_layers(pass)) {
            state = encoder_of(pass)->take_state(pass, rows, true);
            sl_tensor unused = sl_activations(pass, SL_FOR_ENCODER, rows, in.columns);
            encoder_of(pass)->layer_forward(pass, batch, layer, unused, in, &state);
        } else {
            state = stored_state(store, batch, layer);
        }
        encoder_of(pass)->layer_backward(pass, batch, layer, gradient, in, &state);
        if (is_last)
            sl_gradients_done_from(pass->gradients, layer);
        sl_pass_give_back(pass, before_layer);
    }
    if (model->first_trained == 0)
        encoder_of(pass)->embeddings_backward(pass, batch, gradient);
    sl_pass_give_back(pass, mark);
}

void sl_encoder_forward(const sl_pass *pass, sl_encoding *encoding, sl_tensor words) {
    const sl_example *example = pass->example;
    encoding->pieces = sl_integers(pass, SL_FOR_ENCODER, example->piece_count, SL_PIECE_COLUMNS);
    encoding->shares = sl_floats(pass, SL_FOR_ENCODER, example->piece_count, 1);
    encoding->segment_starts = sl_integers(pass, SL_FOR_ENCODER, example->segment_count + 1, 1);
    SL_RUN(pass, upload, encoding->pieces, example->pieces);
    SL_RUN(pass, upload, encoding->shares, example->shares);
    SL_RUN(pass, upload, encoding->segment_starts, example->segment_starts);

    int64_t kept = sl_encoder_trains(pass) ? pass->tiling.kept_segments : 0;
    encoding->first_kept = sl_max(example->segment_count - kept, 0);
    encoding->before_store = sl_pass_mark(pass);
    for (int64_t s = 0; s < example->segment_count; s = batch_end(pass, encoding, s)) {
        int64_t piece = example->segment_starts[s];
        if (s == encoding->first_kept)
            take_store(pass, &encoding->store, piece, example->piece_count - piece);
        sl_batch batch = batch_at(pass, encoding, s);
        encode(pass, &batch, s >= encoding->first_kept ? &encoding->store : NULL, words);
    }
}

/* The kept segments go first, so that those that are encoded again can have their memory. */
void sl_encoder_backward(const sl_pass *pass, sl_encoding *encoding, sl_tensor d_words) {
    sl_gradients_done_from(pass->gradients, pass->model->architecture.layers);
    for (int64_t s = encoding->first_kept; s < pass->example->segment_count;
         s = batch_end(pass, encoding, s)) {
        sl_batch batch = batch_at(pass, encoding, s);
        encode_backward(pass, &batch, &encoding->store, d_words,
                        encoding->first_kept == 0 &&
                            batch_end(pass, encoding, s) == pass->example->segment_count);
    }
    for (int64_t s = 0; s < encoding->first_kept; s = batch_end(pass, encoding, s)) {
        sl_batch batch = batch_at(pass, encoding, s);
        sl_pass_give_back(pass, encoding->before_store);
        take_store(pass, &encoding->store, batch.segments.starts[0], batch.pieces.rows);
        encode(pass, &batch, &encoding->store, SL_ABSENT);
        encode_backward(pass, &batch, &encoding->store, d_words,
                        batch_end(pass, encoding, s) == encoding->first_kept);
    }
}
