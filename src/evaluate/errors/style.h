/* The error page's style and script, which are the same on every page. */
#ifndef SL_EVALUATE_ERRORS_STYLE_H
#define SL_EVALUATE_ERRORS_STYLE_H

/* All that comes before the body's content. */
extern const char sl_error_page_head[];

/* What the marks mean. */
extern const char sl_error_page_legend[];

#endif
