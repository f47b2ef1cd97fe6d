#include "data/read/detect/markup_signs.h"

#include "data/text/markup.h"

bool sl_looks_like_html(sl_slice start) {
    const sl_slice type = sl_slice_of("<!doctype html");
    sl_html_tag tag;
    for (; sl_html_tag_at(start = sl_slice_trim(start), &tag);
         start = sl_slice_from(start, tag.length)) {
        if (sl_slices_match(sl_slice_at_most(start, type.length), type))
            return true;
        if (tag.name.length)
            return tag.tag == GUMBO_TAG_HTML ||
                   (tag.tag != GUMBO_TAG_UNKNOWN && !tag.unfinished && sl_slice_has(start, "</"));
    }
    return false;
}

bool sl_looks_like_xml(sl_slice start) {
    sl_html_tag tag;
    start = sl_slice_trim(start);
    return sl_html_tag_at(start, &tag) && tag.name.length &&
           sl_html_find_end_tag(start, tag.length, tag.name) >= 0;
}

static bool has_bold(sl_slice line) {
    const char *first = memmem(line.bytes, (size_t)line.length, "**", 2);
    sl_slice rest = sl_slice_from(line, first ? first + 2 - line.bytes : line.length);
    return rest.length > 0 && !strchr("* ", rest.bytes[0]) && sl_slice_has(rest, "**");
}

bool sl_looks_like_markdown(sl_slice start) {
    int fences = 0;
    bool has_heading = false, has_link = false;
    for (sl_slice rest = start; rest.length > 0;) {
        sl_slice line = sl_slice_line(&rest);
        has_link |= sl_slice_has(line, "](") || has_bold(line);
        fences += sl_slice_skip(&line, "```") && !sl_slice_has(line, "`");
        int level = 0;
        while (sl_slice_skip(&line, "#"))
            level++;
        has_heading |= level > 0 && sl_slice_skip(&line, " ");
    }
    return sl_front_matter_length(start) > 0 || fences >= 2 || (has_heading && has_link);
}
