// Showing what a check of a model has found.
#pragma once

#include <stdbool.h>

#include "proto/check.pb-c.h"

typedef Tfd__Check__Report Report;

// Whether nothing is known to stop the model. What could not be determined does not count.
bool report_passes(const Report *report);

// `noun` is what to call a subject.
void report_print(const Report *report, const char *noun);
void report_print_json(const Report *report);
