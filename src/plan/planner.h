/* Finds, document by document, the fastest memory.* settings that fit a budget. For the arena it
 * has no formula: it runs the model's own code on the counting back end. */
#ifndef SL_PLAN_PLANNER_H
#define SL_PLAN_PLANNER_H

#include "model/optimizer.h"
#include "plan/measures.h"

typedef struct {
    const sl_config *config;
    const sl_architecture *architecture;
    sl_traits traits;
    bool training, optimizer_on_host;
    int64_t budget;
    int64_t process_bytes;  /* main memory for the program, the tokenizer and the data sets */
    int64_t document_bytes; /* main memory for the document at hand, if that is known beforehand */
} sl_planning;

/* To plan for a number of words, without a text. English takes 1.1 to 1.25 pieces a word with
 * BERT's vocabularies. */
enum { SL_MOST_SYNTHETIC_WORDS = 10000000 };
#define SL_ASSUMED_PIECES_A_WORD 1.3

typedef enum { SL_PREDICT, SL_PREDICT_WINDOW, SL_TRAIN, SL_TASKS } sl_task;

/* The largest document of its task so far. If any does not fit, the largest of those. */
typedef struct {
    sl_example shape; /* its name and sizes; no name while there is none */
    sl_tiling tiling; /* if it does not fit, the settings that need the least */
    int64_t bytes;    /* of the step, with those settings */
    int64_t multiply_adds;
    bool fits;
} sl_hardest;

typedef struct {
    sl_planning terms;
    sl_backend counting;
    sl_model *model;
    sl_optimizer optimizer;
    sl_measures *measures;
    bool fits;
    sl_mark step; /* the highest of all steps so far, but for packs */
    sl_hardest hardest[SL_TASKS];

    /* These get only what single documents leave of the budget, so they never decide what fits. */
    sl_mark pack_step;
    int64_t pack_bytes;     /* of main memory */
    int64_t kept_bytes;     /* of main memory, for work that is kept from planning to running */
    int64_t reserved_bytes; /* a step's region that is there already, and is kept if it can be */
} sl_planner;

/* The planner must stay where it is, and be closed even after a failure. */
sl_status sl_planner_open(sl_planner *planner, sl_planning terms, sl_error *error);
void sl_planner_close(sl_planner *planner);

/* Forgets every document. For prediction only. */
void sl_planner_restart(sl_planner *planner);

/* Gives up all that only speed asked for, so that a document of unknown size has the most room. */
void sl_planner_forget_extras(sl_planner *planner);

/* Takes a document into the plan, and gives the settings for it. `host_bytes` is the main memory
 * that it takes while it is at hand. One that does not fit is no error: see planner->fits. */
sl_status sl_planner_add(sl_planner *planner, const sl_example *example, sl_task task,
                         int64_t host_bytes, sl_tiling *tiling, sl_error *error);

/* The same for a document that is to be predicted in a pack. Its own pass is planned only if it is
 * the hardest so far, since the pack's stands for it. */
sl_status sl_planner_add_member(sl_planner *planner, const sl_example *example, int64_t host_bytes,
                                sl_error *error);

/* The most main memory that a pack may take, beside the document at hand. */
int64_t sl_planner_pack_room(const sl_planner *planner);

/* Takes a pack's main memory into the plan. */
void sl_planner_hold_pack(sl_planner *planner, int64_t host_bytes);

/* Gives a pass with members its tiling, and takes it into the plan, if it fits. */
bool sl_planner_add_pack(sl_planner *planner, sl_pass *pack);

/* Whether `kept_bytes` could be so many, with no tile or pack the smaller for it. */
bool sl_planner_can_keep(const sl_planner *planner, int64_t bytes);

/* The size of each region of the arena. */
int64_t sl_planner_lasting_bytes(const sl_planner *planner);
int64_t sl_planner_step_bytes(const sl_planner *planner);

/* What the budget bounds, at its highest: by purpose, and in all. */
sl_mark sl_planner_peak(const sl_planner *planner);

#endif
