/* The tiny reference model and some documents, through the public interface. */
#ifndef SL_TESTS_LIBRARY_SUPPORT_H
#define SL_TESTS_LIBRARY_SUPPORT_H

#include "spanlink.h"
#include "tests/support/testing.h"

#define MODEL FIXTURES "reference/coarse_to_fine/model.tar.gz"
#define OPTIONS(...) ((const char *const[]){"device=cpu", __VA_ARGS__, NULL})
#define STORY \
    "Zoë lent her 🚲 to Felix. He rode it to the harbour, and she asked him to bring it back.\n"

/* These expect a local `spanlink_error error` that the call was given. */
#define assert_succeeds(call) assert_ok((sl_status)(call))
#define assert_status(call, status, part)             \
    do {                                              \
        assert_int_equal(call, status);               \
        assert_fails_with((sl_status)(status), part); \
    } while (0)

spanlink_model *load(const char *const *options, const spanlink_listener *listener);

/* STORY, so many times over. */
spanlink_document *story(int times);

/* The caller frees these with spanlink_string_free. */
char *formatted(const spanlink_document *document, const char *format);
char *story_as_json(spanlink_model *model, int times);

/* Asserts that the model gives this JSON for the story. */
void assert_predicts(spanlink_model *model, int times, const char *expected);

#endif
