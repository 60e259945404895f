// The geometry of a window that slides over images or volumes, as in convolution and pooling.
#pragma once

#include "ops/adapters.h"

typedef enum Padding {
    PADDING_VALID,
    PADDING_SAME,
    PADDING_EXPLICIT,
} Padding;

typedef struct WindowAxis {
    int64_t input;
    int64_t output;
    int64_t size;
    int64_t stride;
    int64_t dilation;
    int64_t before; // padding
    int64_t after;
} WindowAxis;

// An image is a volume of depth one.
enum {
    DEPTH,
    HEIGHT,
    WIDTH,
    WINDOW_AXES
};

typedef struct Window {
    int rank; // 2 or 3 axes in use
    bool channels_first;
    // NCHW_VECT_C. Each group of four channels counts as an image of its own, with channels last.
    bool is_vectorized;
    Padding padding;
    Shape shape; // the input's
    int64_t batch;
    int64_t channels;
    WindowAxis axes[WINDOW_AXES];
} Window;

// A list that has a positive number for each axis of the input, such as the strides.
typedef struct WindowList {
    int64_t batch;
    int64_t channel;
    int64_t axes[WINDOW_AXES];
} WindowList;

// Reads the layout and the padding. Sizes, strides and dilations start as one.
Status *window_init(Window *window, const Attrs *attrs, int rank, const Shape *input,
                    int batch_rank);
Status *window_list(const Window *window, const char *name, const int64_t *values, int64_t count,
                    WindowList *ret);
Status *window_list_attr(const Window *window, const Attrs *attrs, const char *name,
                         WindowList *ret);

// Works out the output and the padding. As in TensorFlow, a window that overhangs its input by a
// little is an error while a graph is built, and later gives an empty output.
Status *window_fit(Window *window, bool building);
Shape window_output_shape(const Window *window, int64_t channels);

static inline int64_t window_taps(const Window *window) {
    return window->axes[DEPTH].size * window->axes[HEIGHT].size * window->axes[WIDTH].size;
}

// Each output comes from one pixel of the input, and never from padding.
static inline bool window_is_one_pixel(const Window *window) {
    for (int i = 0; i < WINDOW_AXES; i++)
        if (window->axes[i].size != 1 || window->axes[i].before != 0 || window->axes[i].after != 0)
            return false;
    return true;
}

static inline int64_t window_input_pixels(const Window *window) {
    return window->axes[DEPTH].input * window->axes[HEIGHT].input * window->axes[WIDTH].input;
}

static inline int64_t window_output_pixels(const Window *window) {
    return window->axes[DEPTH].output * window->axes[HEIGHT].output * window->axes[WIDTH].output;
}

// Along one axis, the taps [first, end) fall inside the input; tap 0 would fall on `origin`.
typedef struct Taps {
    int64_t origin;
    int64_t first;
    int64_t end;
} Taps;

Taps window_axis_taps(const WindowAxis *axis, int64_t output_place);

// Goes through the taps of one output pixel that fall inside the input. Pixels are numbered across
// the whole batch.
typedef struct TapCursor {
    const Window *window;
    int64_t image;
    Taps taps[WINDOW_AXES];
    int64_t next[WINDOW_AXES];
    int64_t pixel; // of the input
    int64_t tap;
} TapCursor;

TapCursor tap_cursor(const Window *window, int64_t output_pixel);

static inline bool tap_cursor_next(TapCursor *cursor) {
    if (cursor->next[DEPTH] >= cursor->taps[DEPTH].end)
        return false;
    cursor->pixel = cursor->image;
    cursor->tap = 0;
    for (int i = 0; i < WINDOW_AXES; i++) {
        const WindowAxis *axis = &cursor->window->axes[i];
        int64_t place = cursor->taps[i].origin + cursor->next[i] * axis->dilation;
        cursor->pixel = cursor->pixel * axis->input + place;
        cursor->tap = cursor->tap * axis->size + cursor->next[i];
    }
    for (int i = WIDTH; ++cursor->next[i] == cursor->taps[i].end && i > DEPTH; i--)
        cursor->next[i] = cursor->taps[i].first;
    return true;
}

// Runs a kernel that expects the channels of input `input` and of its one output to come last. It
// has at most three inputs, and takes their shapes from the window.
Status *call_channels_last(Call *call, const Window *window, int input, RunFunction *kernel);
// The same for each input that has a bit in `inputs`, of at most five, and for the output if asked.
Status *call_all_channels_last(Call *call, const Window *window, uint32_t inputs, bool output,
                               RunFunction *kernel);
