#include "evaluate/errors/error_page.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "evaluate/errors/lists.h"
#include "evaluate/errors/side_by_side.h"
#include "evaluate/errors/style.h"
#include "evaluate/tables.h"

typedef struct {
    sl_markup markup; /* first, so that its page leads back here */
    sl_output *output;
    const sl_scoring *scoring;
    const sl_analysis *analysis;
    sl_status sent;
    sl_error send_error;
} page_writer;

typedef struct {
    int64_t number;
    double rank; /* the lowest is the worst */
} ranked_document;

/* A file in an input folder is among no inputs by name, so its content has to tell. */
static bool holds_other_data(const char *path) {
    FILE *file = sl_is_file(path) && !sl_ends_with(path, ".html") ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    int first = fgetc(file);
    fclose(file);
    return first != EOF && first != '<';
}

sl_status sl_error_page_open(sl_output *output, const sl_score_request *request, sl_error *error) {
    const char *inputs[] = {request->key, request->response, request->against, NULL};
    const char *path = request->reading.outputs->file;
    if (!path || !path[0])
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "--errors needs a file's name, since standard output gets the scores");
    sl_outputs streams = sl_outputs_of(NULL, NULL);
    SL_TRY(sl_outputs_protect_inputs(&streams, inputs, error));
    const char *role = sl_is_input(path, inputs) ? "is an input"
                       : sl_same_inode(&request->reading.outputs->result, &streams.result)
                           ? "gets standard output"
                       : holds_other_data(path) ? "is not a page"
                                                : NULL;
    if (role)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "%s %s, and would be overwritten; give --errors another file", path,
                          role);
    return sl_output_open(output, path, error);
}

static void send_page(sl_page *page) {
    page_writer *writer = (page_writer *)page;
    if (writer->sent == SL_OK && (page->text.failed || writer->markup.scratch.failed))
        writer->sent = sl_out_of_memory(&writer->send_error);
    if (writer->sent == SL_OK)
        writer->sent = sl_output_write(writer->output, page->text.data, page->text.length,
                                       &writer->send_error);
    sl_text_clear(&page->text);
}

/* Frees the table. */
static void show_table(sl_markup *markup, sl_text *table) {
    sl_text *text = &markup->page.text;
    sl_slice rest = sl_slice_of(sl_text_string(table));
    sl_text_add(text, "<table>\n");
    for (const char *tag = "th"; rest.length > 0; tag = "td") {
        sl_slice line = sl_slice_until(&rest, "\n");
        bool remark = !memchr(line.bytes, '\t', (size_t)line.length);
        sl_text_add(text, "<tr>");
        do {
            sl_text_printf(text, "<%s%s>", tag, remark ? " colspan=\"9\"" : "");
            sl_markup_text(markup, sl_slice_until(&line, "\t"));
            sl_text_printf(text, "</%s>", tag);
        } while (sl_slice_skip(&line, "\t"));
        sl_text_add(text, "</tr>\n");
        sl_slice_skip(&rest, "\n");
    }
    sl_text_add(text, "</table>\n");
    text->failed |= table->failed;
    sl_text_free(table);
}

static void show_input(sl_markup *markup, const char *role, const char *path) {
    sl_text_printf(&markup->page.text, "%s: <bdi><code>", role);
    sl_markup_text(markup, sl_slice_of(strcmp(path, "-") == 0 ? "standard input" : path));
    sl_text_add(&markup->page.text, "</code></bdi><br>\n");
}

static void show_summary(page_writer *writer, const sl_score_request *request) {
    sl_markup *markup = &writer->markup;
    sl_text *text = &markup->page.text, table = {0};
    sl_text_add(text, "<h1>Coreference errors</h1>\n<p>");
    show_input(markup, "Key", request->key);
    show_input(markup, "Response", request->response);
    if (request->against)
        show_input(markup, "Other", request->against);
    sl_text_printf(text, "Singletons are %s.</p>\n<div class=\"tables\">\n",
                   request->drop_singletons ? "dropped" : "kept");
    if (request->against)
        sl_tabulate_comparison(&table, writer->scoring);
    else
        sl_tabulate_f1s(&table, &writer->scoring->response.total);
    show_table(markup, &table);
    for (int which = 0; which < SL_ERROR_TABLES; which++) {
        sl_tabulate_errors(&table, &writer->analysis->total, (sl_error_table)which);
        show_table(markup, &table);
    }
    sl_text_add(text, "</div>\n");
}

static int by_rank(const void *first, const void *second) {
    const ranked_document *a = first, *b = second;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static int64_t count_faults(const sl_side_errors *side) {
    return side->mentions.unmatched + side->clusters.divided;
}

/* A document without links scores 0 on MUC even if it has no error, so those without go last. */
static ranked_document *rank_documents(const page_writer *writer) {
    const sl_scoring *scoring = writer->scoring;
    ranked_document *ranked = sl_allocate(scoring->count, sizeof *ranked);
    if (!ranked)
        return NULL;
    for (int64_t i = 0; i < scoring->count; i++) {
        const sl_error_counts *counts = &writer->analysis->documents[i];
        bool faulty = count_faults(&counts->key) + count_faults(&counts->response) > 0;
        double f1 = sl_scores_f1(&scoring->response.scores[i], SL_F1_CONLL);
        ranked[i] = (ranked_document){i, faulty ? f1 : 2};
    }
    qsort(ranked, (size_t)scoring->count, sizeof *ranked, by_rank);
    return ranked;
}

static void show_index_row(page_writer *writer, int64_t number) {
    const sl_scoring *scoring = writer->scoring;
    const sl_scores *scores = &scoring->response.scores[number];
    const sl_error_counts *errors = &writer->analysis->documents[number];
    sl_text *text = &writer->markup.page.text;
    sl_text_printf(text, "<tr><td><a href=\"#d%" PRId64 "\">", number);
    sl_markup_text(&writer->markup, sl_slice_of(scoring->key[number].key));
    sl_text_printf(text, "</a></td><td>%s</td>",
                   sl_label_count(scoring->key[number].word_count).text);
    for (int which = 0; which < SL_F1_COUNT; which++)
        sl_text_printf(text, "<td>%.2f</td>", 100 * sl_scores_f1(scores, (sl_f1)which));
    if (scoring->other.scores)
        sl_text_printf(text, "<td>%+.2f</td>",
                       100 * sl_f1_difference(scores, &scoring->other.scores[number], SL_F1_CONLL));
    int64_t counts[] = {errors->key.mentions.unmatched, errors->response.mentions.unmatched,
                        errors->key.clusters.divided, errors->response.clusters.divided};
    for (int i = 0; i < SL_COUNT(counts); i++)
        sl_text_printf(text, "<td>%s</td>", sl_label_count(counts[i]).text);
    sl_text_add(text, "</tr>\n");
}

static void show_heading(sl_text *text, const char *title) {
    sl_text_printf(text, "<th><button title=\"Sort\">%s</button></th>", title);
}

static void show_index(page_writer *writer, const ranked_document *ranked) {
    sl_text *text = &writer->markup.page.text;
    sl_text_add(text, "<h2>Documents, the worst first</h2>\n"
                      "<div class=\"tables\"><table id=\"documents\">\n<thead><tr>");
    static const char *const counted[] = {"Missed", "Spurious", "Splits", "Merges"};
    show_heading(text, "Document");
    show_heading(text, "Words");
    for (int which = 0; which < SL_F1_COUNT; which++)
        show_heading(text, sl_f1_titles[which]);
    if (writer->scoring->other.scores)
        show_heading(text, "Difference");
    for (int i = 0; i < SL_COUNT(counted); i++)
        show_heading(text, counted[i]);
    sl_text_add(text, "</tr></thead>\n<tbody>\n");
    for (int64_t i = 0; i < writer->scoring->count; i++)
        show_index_row(writer, ranked[i].number);
    sl_text_add(text, "</tbody></table></div>\n");
}

static sl_status show_document(page_writer *writer, int64_t number, bool open, sl_error *error) {
    const sl_scored_response *response = &writer->scoring->response;
    sl_text *text = &writer->markup.page.text;
    sl_shown_document shown = {
        .markup = &writer->markup, .document = &writer->scoring->key[number], .number = number};
    sl_status status;
    SL_CHECK(sl_shown_document_prepare(&shown, &response->clusters[number], error));
    sl_text_printf(text, "<details class=\"document\" id=\"d%" PRId64 "\"%s><summary><bdi>", number,
                   open ? " open" : "");
    sl_markup_text(&writer->markup, sl_slice_of(shown.document->key));
    sl_text_printf(text, "</bdi> CoNLL F1 %.2f</summary>\n",
                   100 * sl_scores_f1(&response->scores[number], SL_F1_CONLL));
    SL_CHECK(sl_show_error_lists(&shown, &writer->analysis->documents[number], error));
    SL_CHECK(sl_show_side_by_side(&shown, error));
    sl_text_add(text, "</details>\n");
done:
    sl_shown_document_free(&shown);
    return status;
}

sl_status sl_error_page_write(sl_output *output, const sl_score_request *request,
                              const sl_scoring *scoring, const sl_analysis *analysis,
                              sl_error *error) {
    page_writer writer = {
        .markup.page.send = send_page, .output = output, .scoring = scoring, .analysis = analysis};
    sl_text *text = &writer.markup.page.text;
    ranked_document *ranked = rank_documents(&writer);
    if (!ranked)
        return sl_out_of_memory(error);
    sl_status status;
    sl_text_add(text, sl_error_page_head);
    show_summary(&writer, request);
    show_index(&writer, ranked);
    sl_text_printf(text, "<h2>Key beside response</h2>\n%s", sl_error_page_legend);
    for (int64_t i = 0; writer.sent == SL_OK && i < scoring->count; i++)
        SL_CHECK(show_document(&writer, ranked[i].number, i == 0, error));
    sl_text_add(text, "</body>\n</html>\n");
    send_page(&writer.markup.page);
    if (writer.sent != SL_OK)
        *error = writer.send_error;
    status = writer.sent == SL_OK ? sl_output_commit(output, error) : writer.sent;
done:
    free(ranked);
    sl_text_free(text);
    sl_text_free(&writer.markup.scratch);
    return status;
}
