// A variable, of the reference or the resource kind. Any thread may call.
#pragma once

#include "base/tensor.h"
#include "ops/resources.h"

// What the planner runs for a VarHandleOp that has ANONYMOUS_SHARED_NAME. It has no signature.
#define ANONYMOUS_VARIABLE_OP "AnonymousVariable"

typedef struct Variable Variable;

extern const ObjectClass variable_class;

// A ResourceFactory. The variable starts with no value.
Status *variable_new(Resources *resources, const char *name, const Attrs *attrs, Object **ret);
Status *variable_from_handle(const Tensor *handle, Variable **ret);

// For a variable that nobody writes: another with its value, and the value itself.
Status *variable_copy(Variable *variable, Resources *resources, Object **ret);
Tensor *variable_sealed_value(Variable *variable);

bool variable_is_initialized(Variable *variable);

// A snapshot that later writes leave alone. FAILED_PRECONDITION before the first write.
Status *variable_read(Variable *variable, Tensor *ret);

// A snapshot for a plan to treat as a constant; the next write advances the session's epoch.
// False if there is no value yet, or if a write has undone a fold before.
bool variable_fold(Variable *variable, Tensor *ret);

// Brackets a write, holding the variable's lock. The tensor has no `data` before the first write.
// Replace it, or call tensor_make_unique and change it in place.
Tensor *variable_begin_write(Variable *variable);
void variable_end_write(Variable *variable);

// The error for using a variable that has no value.
Status *variable_uninitialized(const Variable *variable);
