#include "values/eager.h"

Error *eager_init(Eager *eager, const char *op) {
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    TFE_ContextOptions *options = allocated(TFE_NewContextOptions());
    *eager = (Eager){TFE_NewContext(options, status)};
    TFE_DeleteContextOptions(options);
    TRY(error_from_status(status, EXIT_FAILED));
    eager->op = TFE_NewOp(eager->context, op, status);
    return error_from_status(status, EXIT_FAILED);
}

Error *eager_run(Eager *eager, TF_Tensor *const *inputs, ExitCode code, TF_Tensor **ret) {
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    for (; *inputs; inputs++) {
        TFE_TensorHandle *input = TFE_NewTensorHandle(*inputs, status);
        if (input)
            TFE_OpAddInput(eager->op, input, status);
        TFE_DeleteTensorHandle(input);
        TRY(error_from_status(status, code));
    }
    TFE_TensorHandle *result = NULL;
    TFE_Execute(eager->op, &result, &(int){1}, status);
    TRY(error_from_status(status, code));
    *ret = TFE_TensorHandleResolve(result, status);
    TFE_DeleteTensorHandle(result);
    return error_from_status(status, code);
}

void eager_done(Eager *eager) {
    TFE_DeleteOp(eager->op);
    TFE_DeleteContext(eager->context);
}
