#include "data/text/forms.h"

#include <strings.h>

const char *const sl_text_form_names[SL_TEXT_FORMS] = {"text", "markdown", "html", "transcript"};

sl_text_form sl_text_form_named(const char *name) {
    sl_text_form form = SL_PLAIN_TEXT;
    while (form < SL_TEXT_FORMS && strcasecmp(name, sl_text_form_names[form]) != 0)
        form++;
    return form;
}
