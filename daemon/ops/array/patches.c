// Cutting an image or a volume into patches, each of which becomes the channels of one pixel.
#include "base/parallel.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/nn/window.h"

static Status *read_window(const Inference *inference, Window *ret) {
    static const char *const names[] = {"ksizes", "strides", "rates"};
    WindowList lists[COUNT_OF(names)] = {[2] = {1, 1, {1, 1, 1}}};
    int rank = *(const int *)inference->op->data;
    TRY(window_init(ret, inference->attrs, rank, &inference->in[0]->shape, 1));
    for (size_t i = 0; i < COUNT_OF(names) && attr_find(inference->attrs, names[i]); i++) {
        TRY(window_list_attr(ret, inference->attrs, names[i], &lists[i]));
        if (!at_graph_time(inference) && (lists[i].batch != 1 || lists[i].channel != 1))
            return status_unimplemented("%s must be 1 for the batch and the channels", names[i]);
    }
    for (int i = DEPTH; i <= WIDTH; i++) {
        ret->axes[i].size = lists[0].axes[i];
        ret->axes[i].stride = lists[1].axes[i];
        ret->axes[i].dilation = lists[2].axes[i];
    }
    return window_fit(ret, at_graph_time(inference));
}

static Status *infer_patches(Inference *inference) {
    Window window;
    TRY(read_window(inference, &window));
    int64_t depth = window.channels;
    for (int i = DEPTH; i <= WIDTH; i++)
        TRY(dim_multiply(depth, window.axes[i].size, &depth));
    inference->out[0]->shape = window_output_shape(&window, depth);
    return NULL;
}

// TensorFlow centres the patches of a volume even where they leave some of it out.
static int64_t margin_before(const Window *window, const WindowAxis *axis) {
    if (window->rank == 3 && window->padding == PADDING_SAME)
        return ((axis->output - 1) * axis->stride + axis->size - axis->input) / 2;
    return axis->before;
}

static void overlap_tap(View *patches, View *image, const Window *window, int64_t tap) {
    for (int i = 0; i < window->rank; i++) {
        const WindowAxis *axis = &window->axes[WIDTH - i];
        int64_t start = tap % axis->size * axis->dilation - margin_before(window, axis);
        view_overlap(patches, image, window->rank - i, start, axis->stride);
        tap /= axis->size;
    }
}

// What one tap of the window sees, over all the patches, is a strided slice of the image.
static Status *run_patches(Call *call) {
    Inference inference = inference_of_call(call);
    Tensor *output = call->out[0];
    Window window;
    TRY(read_window(&inference, &window));
    if (window.padding == PADDING_SAME)
        TRY(tensor_fill(output, NULL, call->host->cancel));
    for (int64_t tap = 0; tensor_count(output) > 0 && tap < window_taps(&window); tap++) {
        TRY(cancel_poll(call->host->cancel, tap));
        View to = view_of(&output->shape), from = view_of(&window.shape);
        view_slice(&to, window.rank + 1, tap * window.channels, window.channels, 1);
        overlap_tap(&to, &from, &window, tap);
        TRY(view_copy(output, &to, call->in[0], &from, call->host->cancel));
    }
    return NULL;
}

const Op patch_ops[] = {
    {"ExtractImagePatches", infer_patches, run_patches, OP_PLAIN_READS, &(const int){2}},
    {"ExtractVolumePatches", infer_patches, run_patches, OP_PLAIN_READS, &(const int){3}},
    {0},
};
