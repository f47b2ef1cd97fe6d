/* The most that a reader accepts. Each is far above real use; docs/formats.md lists them. */
#ifndef SL_DATA_BOUNDS_H
#define SL_DATA_BOUNDS_H

enum {
    SL_MOST_BYTES = 64 << 20, /* in a line, a JSON record, a raw text, or a document's words */
    SL_MOST_WORD_BYTES = 1 << 20,
    SL_MOST_ITEMS = 16 << 20, /* words, sentences or mentions in a document */
    SL_MOST_JSON_DEPTH = 100,
    SL_MOST_MARKUP_DEPTH = 1000, /* and attributes of a tag */
    SL_MOST_MARKDOWN_COLUMNS = 128,
    SL_MOST_COLUMNS = 16384, /* of a table's row, as in Excel */
    SL_MOST_OVERLAPS = 250,  /* mentions that share a word, in the formats that people read */
};

#endif
