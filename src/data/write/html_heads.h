/* The styles and the script of the HTML formats. */
#ifndef SL_DATA_WRITE_HTML_HEADS_H
#define SL_DATA_WRITE_HTML_HEADS_H

/* For the head of a page that may load nothing. */
#define SL_HTML_META                                                              \
    "<meta charset=\"utf-8\">\n"                                                  \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"  \
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; " \
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"

extern const char sl_html_head[];          /* up to and with <body> */
extern const char sl_html_fragment_head[]; /* it ends inside a <style> in a <div> */

#endif
