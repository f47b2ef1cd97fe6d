/* What a whole document shows of each of its names. */
#ifndef SL_PREDICT_LINKING_NAME_FACTS_H
#define SL_PREDICT_LINKING_NAME_FACTS_H

#include "predict/linking/sets.h"
#include "predict/linking/ties.h"

typedef struct {
    sl_known_name known; /* where a title that only this document shows is one too */
    int32_t count;       /* of its mentions */
    int32_t persons;     /* how many of them the model takes for one person */
    float pronouns[SL_GENDERS];
    float elsewhere; /* the probability that its mentions do not give to this same name */
    sl_gender gender;
    bool is_person;     /* and only one */
    bool has_no_gender; /* it is plainly several, or a thing */
} sl_name_facts;

/* Free it even after a failure. */
typedef struct {
    int32_t count;
    sl_name_facts *names;
    sl_ties links;  /* from a name's mentions to other names' clusters */
    sl_ties listed; /* both ways, between names that stand on both sides of an "and" */
} sl_name_survey;

sl_status sl_survey_names(sl_name_survey *survey, const sl_linked_spans *spans, sl_error *error);
void sl_name_survey_free(sl_name_survey *survey);

/* The gender that clearly leads among so many pronouns of each, if one does. */
sl_gender sl_leading_gender(const float pronouns[SL_GENDERS]);

#endif
