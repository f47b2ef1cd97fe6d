/* The styles and the script of the HTML formats. */
#ifndef SL_DATA_WRITE_HTML_HEADS_H
#define SL_DATA_WRITE_HTML_HEADS_H

extern const char sl_html_head[];          /* up to and with <body> */
extern const char sl_html_fragment_head[]; /* it ends inside a <style> in a <div> */

#endif
