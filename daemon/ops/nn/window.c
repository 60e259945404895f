#include "ops/nn/window.h"

#include <inttypes.h>

#include "base/util.h"
#include "ops/array/transpose.h"

// Where the channels and a spatial axis are among `rank` dimensions.
static int channel_place(const Window *window, int rank) {
    return window->channels_first ? rank - window->rank - 1 : rank - 1;
}

static int axis_place(const Window *window, int rank, int axis) {
    return rank - WINDOW_AXES + axis - !window->channels_first;
}

static Status *read_padding(Window *window, const Attrs *attrs) {
    const char *padding = attr_string(attrs, "padding");
    window->padding = streq(padding, "SAME")       ? PADDING_SAME
                      : streq(padding, "EXPLICIT") ? PADDING_EXPLICIT
                                                   : PADDING_VALID;
    const Attr *amounts = attr_list(attrs, "explicit_paddings", ATTR_INT);
    int rank = window->rank + 2;
    int expected = window->padding == PADDING_EXPLICIT ? 2 * rank : 0;
    if (amounts->count != expected)
        return status_invalid("%s padding takes %d explicit_paddings, not %d", padding, expected,
                              amounts->count);
    for (int i = 0; i < expected; i++) {
        bool spatial = i / 2 != 0 && i / 2 != channel_place(window, rank);
        if (amounts->ints[i] < 0 || amounts->ints[i] > (spatial ? INT32_MAX : 0))
            return status_invalid("cannot pad dimension %d by %" PRId64, i / 2, amounts->ints[i]);
    }
    for (int i = WINDOW_AXES - window->rank; expected && i < WINDOW_AXES; i++) {
        window->axes[i].before = amounts->ints[2 * axis_place(window, rank, i)];
        window->axes[i].after = amounts->ints[2 * axis_place(window, rank, i) + 1];
    }
    return NULL;
}

Status *window_init(Window *window, const Attrs *attrs, int rank, const Shape *input,
                    int batch_rank) {
    const char *format = attr_string(attrs, "data_format");
    bool is_vectorized = streq(format, "NCHW_VECT_C");
    batch_rank += is_vectorized;
    *window = (Window){
        .rank = rank,
        .channels_first =
            (strncmp(format, "NC", 2) == 0 && !is_vectorized) || streq(format, "CHANNELS_FIRST"),
        .is_vectorized = is_vectorized,
    };
    int full_rank = batch_rank + rank + 1;
    TRY(shape_with_rank(input, full_rank, &window->shape));
    window->batch = shape_product(&window->shape, 0, batch_rank);
    window->channels = window->shape.dims[channel_place(window, full_rank)];
    for (int i = 0; i < WINDOW_AXES; i++) {
        window->axes[i] = (WindowAxis){.input = 1, .size = 1, .stride = 1, .dilation = 1};
        if (i >= WINDOW_AXES - rank)
            window->axes[i].input = window->shape.dims[axis_place(window, full_rank, i)];
    }
    if (is_vectorized)
        TRY(dim_merge(window->channels, 4, &window->channels));
    if (is_vectorized && streq(attr_string(attrs, "padding"), "EXPLICIT"))
        return status_unimplemented("there is no kernel for explicit padding of %s", format);
    return read_padding(window, attrs);
}

Status *window_list(const Window *window, const char *name, const int64_t *values, int64_t count,
                    WindowList *ret) {
    int rank = window->rank + 2;
    if (count != rank)
        return status_invalid("%s must have %d values, not %" PRId64, name, rank, count);
    Window order = {window->rank, window->channels_first || window->is_vectorized};
    *ret = (WindowList){values[0], values[channel_place(&order, rank)], {1, 1, 1}};
    for (int i = WINDOW_AXES - window->rank; i < WINDOW_AXES; i++) {
        ret->axes[i] = values[axis_place(&order, rank, i)];
        if (ret->axes[i] < 1 || ret->axes[i] > INT32_MAX)
            return status_invalid("%s must be positive 32-bit numbers, but one is %" PRId64, name,
                                  ret->axes[i]);
    }
    return NULL;
}

Status *window_list_attr(const Window *window, const Attrs *attrs, const char *name,
                         WindowList *ret) {
    const Attr *list = attr_list(attrs, name, ATTR_INT);
    return window_list(window, name, list->ints, list->count, ret);
}

static Status *fit_axis(WindowAxis *axis, Padding padding, bool building) {
    axis->output = UNKNOWN;
    if (axis->input == UNKNOWN)
        return NULL;
    if (padding == PADDING_SAME)
        axis->output = axis->input / axis->stride + (axis->input % axis->stride != 0);
    if (axis->size == UNKNOWN)
        return NULL;
    if (axis->size > INT32_MAX || axis->input > INT64_MAX / 4)
        return status_invalid("the window or its input is too large");
    int64_t reach = (axis->size - 1) * axis->dilation + 1;
    if (padding == PADDING_SAME) {
        int64_t total = max64(0, (axis->output - 1) * axis->stride + reach - axis->input);
        axis->before = total / 2;
        axis->after = total - axis->before;
        return NULL;
    }
    int64_t padded = axis->before + axis->input + axis->after;
    axis->output = (padded - reach + axis->stride) / axis->stride;
    if (axis->output < 0 || (building && padded < reach))
        return status_invalid("a window of %" PRId64 " does not fit in a dimension of %" PRId64,
                              reach, padded);
    return NULL;
}

Status *window_fit(Window *window, bool building) {
    for (int i = 0; i < WINDOW_AXES; i++)
        TRY(fit_axis(&window->axes[i], window->padding, building));
    return NULL;
}

Shape window_output_shape(const Window *window, int64_t channels) {
    Shape shape = window->shape;
    shape.dims[channel_place(window, shape.rank)] = channels;
    for (int i = WINDOW_AXES - window->rank; i < WINDOW_AXES; i++)
        shape.dims[axis_place(window, shape.rank, i)] = window->axes[i].output;
    return shape;
}

// How many taps fall before a place that is `distance` past the first.
static int64_t taps_within(const WindowAxis *axis, int64_t distance) {
    if (distance <= 0)
        return 0;
    return min64(axis->size, axis->dilation == 1 ? distance : (distance - 1) / axis->dilation + 1);
}

Taps window_axis_taps(const WindowAxis *axis, int64_t output_place) {
    int64_t origin = output_place * axis->stride - axis->before;
    return (Taps){origin, taps_within(axis, -origin), taps_within(axis, axis->input - origin)};
}

TapCursor tap_cursor(const Window *window, int64_t output_pixel) {
    TapCursor cursor = {window, output_pixel};
    bool empty = false;
    for (int i = WIDTH; i >= DEPTH; i--) {
        cursor.taps[i] = window_axis_taps(&window->axes[i], cursor.image % window->axes[i].output);
        cursor.image /= window->axes[i].output;
        cursor.next[i] = cursor.taps[i].first;
        empty |= cursor.taps[i].first == cursor.taps[i].end;
    }
    if (empty)
        cursor.next[DEPTH] = cursor.taps[DEPTH].end;
    return cursor;
}

// Moves the channels to the end, or back. Both tensors have the shape with the channels first.
static Status *move_channels(const Call *call, int place, bool back, const Tensor *source,
                             Tensor *target) {
    const Shape *shape = &source->shape;
    int64_t channels = shape->dims[place];
    int64_t pixels = shape_product(shape, place + 1, shape->rank);
    Shape matrices = {
        3, {shape_product(shape, 0, place), back ? pixels : channels, back ? channels : pixels}};
    StridedCopy copy;
    transpose_plan(source->dtype, &matrices, (const int[]){0, 2, 1}, &copy);
    return strided_run(&copy, target->data, source->data, call->host->cancel);
}

enum {
    MAX_INPUTS = 5,
};

typedef struct Moved {
    Tensor in[MAX_INPUTS];
    Tensor out;
} Moved;

static void moved_done(Moved *moved) {
    for (int i = 0; i < MAX_INPUTS; i++)
        tensor_done(&moved->in[i]);
    tensor_done(&moved->out);
}

Status *call_all_channels_last(Call *call, const Window *window, uint32_t inputs, bool output,
                               RunFunction *kernel) {
    if (!window->channels_first)
        return kernel(call);
    int place = channel_place(window, window->shape.rank);
    CLEANUP(moved_done) Moved moved = {0};
    const Tensor *in[MAX_INPUTS];
    for (int i = 0; i < call->in_count; i++) {
        in[i] = call->in[i];
        if (inputs >> i & 1) {
            TRY(tensor_new(in[i]->dtype, &in[i]->shape, &moved.in[i]));
            TRY(move_channels(call, place, false, in[i], &moved.in[i]));
            in[i] = &moved.in[i];
        }
    }
    Call inner = *call;
    inner.in = in;
    if (!output)
        return kernel(&inner);
    TRY(tensor_new(call->out[0]->dtype, &call->out[0]->shape, &moved.out));
    inner.out = (Tensor *const[]){&moved.out};
    TRY(kernel(&inner));
    return move_channels(call, place, true, &moved.out, call->out[0]);
}

Status *call_channels_last(Call *call, const Window *window, int input, RunFunction *kernel) {
    return call_all_channels_last(call, window, 1U << input, true, kernel);
}
