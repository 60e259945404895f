// Random runs of the soak's models, whose answers are known without the daemon.
#pragma once

#include "soak/models.h"

enum {
    MAX_FEEDS = 3
};

typedef struct Job {
    const char *title;
    ModelName model;
    Feed feeds[MAX_FEEDS];
    const char *fetch;
    TF_Tensor *answer; // NULL if the run never ends by itself
    float tolerance;
} Job;

// For the supervisor, before it forks. Errors fail the test.
void jobs_prepare(void);

Job small_job(void);
Job any_job(void);
Job endless_job(void);
// Negates a vector of floats, which it takes over.
Job negation_job(TF_Tensor *x);
void job_done(Job *job);

// A vector of small whole numbers, which differ from place to place and with `key`.
TF_Tensor *pattern(int key, int length);
// With room for the elements.
TF_Tensor *new_tensor(TF_DataType type, const int64_t *dims, int rank);
// Faults unless they agree. Deletes `actual`.
void check_answer(const char *title, TF_Tensor *actual, const TF_Tensor *expected, float tolerance);
