/* What a spanlink_document holds. */
#ifndef SL_API_DOCUMENT_H
#define SL_API_DOCUMENT_H

#include "api/result.h"

struct spanlink_document {
    sl_document input; /* which never has clusters */
    sl_result result;
};

#endif
