#include "run/store.h"

#include "tfd/client.h"

Error *store_put(const char *name, TF_Tensor **value, bool may_replace) {
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    TFD_PublishTensor(name, *value, TFD_PUBLISH_KEEP, status);
    if (may_replace && TF_GetCode(status) == TF_ALREADY_EXISTS) {
        TFD_RemoveObject(name, NULL);
        TFD_PublishTensor(name, *value, TFD_PUBLISH_KEEP, status);
    }
    Error *error = error_from_status(status, EXIT_FAILED);
    if (!error)
        *value = NULL;
    return TF_GetCode(status) == TF_ALREADY_EXISTS ? error_hint(error, "--overwrite replaces it")
                                                   : error;
}

typedef struct Listed {
    char *names;
    int count;
} Listed;

static void add_name(void *context, const TFD_ObjectInfo *object) {
    const int most = 20;
    Listed *listed = context;
    if (listed->count++ <= most)
        join(&listed->names, ", ", listed->count <= most ? object->name : "...");
}

Error *store_error(const TF_Status *status, ExitCode code) {
    Error *error = error_from_status(status, code);
    if (TF_GetCode(status) != TF_NOT_FOUND)
        return error;
    Listed listed = {0};
    TFD_ListObjects(add_name, &listed, NULL);
    error_hint(error, "the stored names: %s", listed.names ? listed.names : "none");
    free(listed.names);
    return error;
}
