// What has no meaning outside TensorFlow's own runtime. It is exported so that programs link, and
// docs/compatibility.md lists it.
#include "status.h"
#include "tensorflow/c/c_api_experimental.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter): TensorFlow's signatures

static const char no_cluster[] = "tfd runs on this machine only, and joins no cluster";
static const char no_devices[] = "tfd computes on the CPU, and takes no other device";
static const char no_file_systems[] = "tfd reads and writes local files only";
static const char no_cxx[] = "it passes an object of TensorFlow's C++ classes, which tfd lacks";

static void *refuse(TF_Status *status, const char *function, const char *reason) {
    status_format(status, TF_UNIMPLEMENTED, "%s is not implemented: %s", function, reason);
    return NULL;
}

// Servers

TF_Server *TF_NewServer(const void *proto, size_t length, TF_Status *status) {
    return refuse(status, __func__, no_cluster);
}

void TF_ServerStart(TF_Server *server, TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TF_ServerStop(TF_Server *server, TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

void TF_ServerJoin(TF_Server *server, TF_Status *status) {
    refuse(status, __func__, no_cluster);
}

const char *TF_ServerTarget(TF_Server *server) {
    return "";
}

void TF_DeleteServer(TF_Server *server) {
}

// Plugins

TF_Library *TF_LoadPluggableDeviceLibrary(const char *filename, TF_Status *status) {
    return refuse(status, __func__, no_devices);
}

void TF_DeletePluggableDeviceLibraryHandle(TF_Library *library) {
}

void TF_RegisterFilesystemPlugin(const char *filename, TF_Status *status) {
    refuse(status, __func__, no_file_systems);
}

// C++

TF_ImportGraphDefResults *
TF_GraphImportGraphDefWithResultsNoSerialization(TF_Graph *graph, const TF_Buffer *graph_def,
                                                 const TF_ImportGraphDefOptions *options,
                                                 TF_Status *status) {
    return refuse(status, __func__, no_cxx);
}

// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)
