/* Refuses, by name and with the way out, the forms that would be misread as text. Binary ones
 * are refused as they are decoded. */
#ifndef SL_DATA_READ_DETECT_FOREIGN_H
#define SL_DATA_READ_DETECT_FOREIGN_H

#include "base/error.h"
#include "data/slice.h"

sl_status sl_refuse_by_ending(const char *name, sl_error *error);
sl_status sl_refuse_by_first_line(sl_slice line, sl_error *error);

/* E-mail with an encoded body, subtitles, and XML unless the file's name says that it `is_markup`.
 */
sl_status sl_refuse_by_start(sl_slice start, bool is_markup, sl_error *error);

#endif
