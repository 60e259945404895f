// What `show` and `run` do for the flags of TensorFlow's saved_model_cli. The output has that
// program's layout, because scripts read it.
#pragma once

#include "model/model.h"
#include "values/results.h"

// The operand or, if it was given, --dir.
Error *saved_model_cli_find_model(int argc, char **argv, const char *dir, const char **ret);

// Adds what --inputs lists to `inputs`, in the form of --input. The caller frees `*ret_storage`.
Error *saved_model_cli_read_inputs(const char *list, char **ret_storage, Words *inputs);

// `paths` has a line for each result, or is NULL.
void saved_model_cli_print_results(const Results *results, const char *paths);

// Everything, one signature, the signatures of a tag set or, with none of those, the tag sets.
Error *saved_model_cli_show(Model *model, bool all, const char *tags, const char *signature);
