// Some programs, such as Node's binding, include TF_TString by this name.
#pragma once

#include "tensorflow/core/platform/ctstring.h"
