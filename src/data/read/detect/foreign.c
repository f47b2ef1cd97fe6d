#include "data/read/detect/foreign.h"

#include "base/array.h"
#include "data/read/detect/markup_signs.h"
#include "data/read/folder.h"

typedef struct {
    const char *name, *way_out;
    const char *first_line; /* how it starts, or NULL */
    const char *endings;    /* parted by spaces */
} foreign_form;

#define BY_PANDOC "convert it to Markdown or plain text, as pandoc does"
#define AS_LINES "write it as lines of \"Name: text\", or as plain text"

enum { BRAT, SUBRIP, EMAIL, XML };

static const foreign_form forms[] = {
    [BRAT] = {"brat's standoff annotation",
              "give the .txt beside it to predict, or convert both to CoNLL-2012 or JSON Lines to "
              "keep the labels",
              NULL, ".ann"},
    [SUBRIP] = {"SubRip subtitles", AS_LINES, NULL, ".srt"},
    [EMAIL] = {"an e-mail with a transfer encoding or in HTML",
               "export its decoded body as plain text or HTML", NULL, ""},
    [XML] = {"XML or SGML", "export its text, or JSON Lines or CoNLL to keep its labels", "<?xml",
             ".xml .xmi .tei .sgml .sgm"},
    {"WebAnno TSV", "export it from INCEpTION or WebAnno as CoNLL-2012 or CoNLL-U CorefUD",
     "#FORMAT=WebAnno", ""},
    {"CoNLL-2003", "convert it to JSON Lines, with \"sentences\" of words", "-DOCSTART-", ""},
    {"WebVTT subtitles", AS_LINES, "WEBVTT", ".vtt"},
    {"LaTeX", BY_PANDOC, "\\documentclass", ".tex"},
    {"Org", BY_PANDOC, NULL, ".org"},
    {"wiki markup", BY_PANDOC, NULL, ".wiki .mediawiki"},
    {"MDX", "render it as HTML, or use --from markdown", NULL, ".mdx"},
    {"reStructuredText", BY_PANDOC, NULL, ".rst"},
    {"AsciiDoc", "convert it to HTML, as asciidoctor does", NULL, ".adoc .asciidoc"},
    {"a spreadsheet", "save it as CSV", NULL, ".xls .xlsx .ods .numbers"},
};

static sl_status refuse(const foreign_form *form, sl_error *error) {
    return sl_fail(error, "this is %s, which spanlink does not read; %s", form->name,
                   form->way_out);
}

sl_status sl_refuse_by_ending(const char *name, sl_error *error) {
    for (int i = 0; i < SL_COUNT(forms); i++)
        if (sl_has_suffix(name, forms[i].endings))
            return refuse(&forms[i], error);
    return SL_OK;
}

/* "T1<tab>PER 0 4<tab>Mira" */
static bool is_brat(sl_slice line) {
    if (!sl_slice_skip(&line, "T") || !sl_slice_is_number(sl_slice_item(&line, "\t")))
        return false;
    sl_slice_item(&line, " ");
    return sl_slice_is_number(sl_slice_item(&line, " ")) && sl_slice_digits(&line).length > 0;
}

sl_status sl_refuse_by_first_line(sl_slice line, sl_error *error) {
    for (int i = 0; i < SL_COUNT(forms); i++)
        if (forms[i].first_line && sl_slice_skip(&line, forms[i].first_line))
            return refuse(&forms[i], error);
    return is_brat(line) ? refuse(&forms[BRAT], error) : SL_OK;
}

static bool is_mail_header(sl_slice line) {
    sl_slice name = sl_slice_until(&line, ": ");
    return name.length > 0 && (sl_slice_skip(&line, ":") || sl_slice_is(name, "From"));
}

static bool has_encoded_body(sl_slice text) {
    while (text.length > 0) {
        sl_slice line = sl_slice_line(&text), name = sl_slice_item(&line, ":");
        if (sl_slices_match(name, sl_slice_of("Content-Type")) && sl_slice_has(line, "text/html"))
            return true;
        if (sl_slices_match(name, sl_slice_of("Content-Transfer-Encoding")) &&
            (sl_slices_match(sl_slice_trim(line), sl_slice_of("base64")) ||
             sl_slices_match(sl_slice_trim(line), sl_slice_of("quoted-printable"))))
            return true;
    }
    return false;
}

sl_status sl_refuse_by_start(sl_slice start, bool is_markup, sl_error *error) {
    if (!is_markup && sl_looks_like_xml(start) && !sl_looks_like_html(start))
        return refuse(&forms[XML], error);
    sl_slice rest = sl_slice_trim(start), first = sl_slice_line(&rest);
    sl_slice second = sl_slice_line(&rest);
    if (sl_slice_is_number(sl_slice_trim(first)) && sl_slice_has(second, " --> "))
        return refuse(&forms[SUBRIP], error);
    return is_mail_header(first) && has_encoded_body(start) ? refuse(&forms[EMAIL], error) : SL_OK;
}
