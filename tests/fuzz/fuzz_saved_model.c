// A SavedModel: described, checked, loaded and run.
#include "base/util.h"
#include "fuzz/directory.h"
#include "fuzz/mutator.h"
#include "fuzz/target.h"
#include "fuzz/trial.h"
#include "model/check_model.h"
#include "server/model_cache.h"
#include "tests/fuzz/inputs.pb-c.h"

static Status *load_and_run(const SavedModelRequest *request, Host *host) {
    CLEANUP(graph_unrefp) Graph *graph = NULL;
    CLEANUP(saved_model_done) SavedModel model = {0};
    TRY(graph_new(&graph));
    TRY(saved_model_load(graph, request, host, &model));
    trial_run_nodes(model.session, host);
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Cancel cancel = trial_begin();
    Directory directory = directory_of((Wire){data, size});
    Host host = trial_host(&directory.files, &cancel);
    SavedModelRequest request = {
        "model", (const char *[]){"serve"}, 1, {.max_threads = 1}, .provider = model_cache_provide};
    CLEANUP(buffer_unrefp) Buffer *description = NULL;
    CLEANUP(buffer_unrefp) Buffer *report = NULL;
    status_free(saved_model_describe(&directory.files, request.directory, &description));
    status_free(check_saved_model(&request, &host, &report));
    status_free(load_and_run(&request, &host));
    model_cache_drop_unused();
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    return mutate_message(&(Mutator){&fuzz__directory__descriptor}, data, size, max_size, seed);
}
