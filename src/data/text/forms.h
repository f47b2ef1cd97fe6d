/* What a raw text may be, beyond plain prose. */
#ifndef SL_DATA_TEXT_FORMS_H
#define SL_DATA_TEXT_FORMS_H

#include <stdbool.h>

typedef enum { SL_PLAIN_TEXT, SL_MARKDOWN, SL_HTML, SL_TRANSCRIPT, SL_TEXT_FORMS } sl_text_form;

extern const char *const sl_text_form_names[SL_TEXT_FORMS];

/* SL_TEXT_FORMS for any other name. */
sl_text_form sl_text_form_named(const char *name);

static inline bool sl_is_markup(sl_text_form form) {
    return form == SL_MARKDOWN || form == SL_HTML;
}

#endif
