// The one device that there is, and the names by which callers ask for devices.
#pragma once

#include "proto/tensorflow_fields.h"
#include "status.h"
#include "tensorflow/c/c_api.h"

// `owner` is what the caller asked, and only has to be there.
TF_DeviceList *device_list_new(const void *owner, TF_Status *status);

// The name as TensorFlow would write it, from malloc. NULL is the empty name.
char *device_name_normalize(const char *name, TF_Status *status);
// Refuses a name that the CPU does not answer to.
bool device_check_exists(const char *name, TF_Status *status);
