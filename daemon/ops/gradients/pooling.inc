// Sends the gradient of output pixels back through their windows, in elements of type T.

static inline __attribute__((always_inline)) void NAME(spread)(const Job *job, Part part) {
    int64_t channels = job->window->channels;
    const T *restrict gradient = (const T *)job->gradient + part.pixel * channels + part.channel;
    const TapCursor first = tap_cursor(job->window, part.pixel);
    int64_t taps = 1;
    for (int i = 0; i < WINDOW_AXES; i++)
        taps *= first.taps[i].end - first.taps[i].first;
    for (TapCursor at = first; tap_cursor_next(&at);) {
        T *restrict out = (T *)job->out + at.pixel * channels + part.channel;
        for (int c = 0; c < part.count; c++)
            out[c] += gradient[c] / (T)taps;
    }
}

static inline __attribute__((always_inline)) void NAME(share)(const Job *job, Part part) {
    int64_t channels = job->window->channels, here = part.pixel * channels + part.channel;
    const T *maxima = (const T *)job->beside + here, *gradient = (const T *)job->gradient + here;
    for (TapCursor at = tap_cursor(job->window, part.pixel); tap_cursor_next(&at);) {
        const T *input = (const T *)job->input + at.pixel * channels + part.channel;
        T *restrict out = (T *)job->out + at.pixel * channels + part.channel;
        for (int c = 0; c < part.count; c++)
            if (fabs((double)(input[c] - maxima[c])) < TIE_DISTANCE)
                out[c] += gradient[c];
    }
}

// Each channel's first maximum: its pixel, or its tap for the filter. False for an empty window.
static inline __attribute__((always_inline)) bool NAME(locate)(const Job *job, Part part,
                                                               int64_t *restrict ret_places) {
    static const T flat[CHANNEL_BLOCK];
    int64_t channels = job->window->channels;
    T best[CHANNEL_BLOCK] = {0};
    bool found = false;
    for (TapCursor at = tap_cursor(job->window, part.pixel); tap_cursor_next(&at); found = true) {
        const T *input = (const T *)job->input + at.pixel * channels + part.channel;
        const T *raise = dilates(job->operation)
                             ? (const T *)job->beside + at.tap * channels + part.channel
                             : flat;
        int64_t place = job->operation == TO_DILATION_FILTER ? at.tap : at.pixel;
        for (int c = 0; !found && c < part.count; c++) {
            best[c] = input[c] + raise[c];
            ret_places[c] = place;
        }
        for (int c = 0; found && c < part.count; c++) {
            T value = input[c] + raise[c];
            ret_places[c] = value > best[c] ? place : ret_places[c];
            best[c] = value > best[c] ? value : best[c];
        }
    }
    return found;
}

static inline __attribute__((always_inline)) void NAME(select)(const Job *job, Part part) {
    int64_t places[CHANNEL_BLOCK];
    if (!NAME(locate)(job, part, places))
        return;
    int64_t channels = job->window->channels;
    const T *gradient = (const T *)job->gradient + part.channel;
    T *out = (T *)job->out + part.channel;
    for (int c = 0; c < part.count; c++) {
        if (job->operation == FROM_MAXIMUM)
            out[part.pixel * channels + c] = gradient[places[c] * channels + c];
        else
            out[places[c] * channels + c] += gradient[part.pixel * channels + c];
    }
}

// An item is a block of channels in one image, since windows overlap.
VECTOR_CLONES static void NAME(route)(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    int64_t blocks = channel_blocks(job->window), pixels = window_output_pixels(job->window);
    for (int64_t item = begin; item < end; item++) {
        Part part = {item / blocks * pixels, item % blocks * CHANNEL_BLOCK};
        part.count = (int)min64(CHANNEL_BLOCK, job->window->channels - part.channel);
        for (int64_t stop = part.pixel + pixels; part.pixel < stop; part.pixel++) {
            if (cancel_interrupts(job->cancel, part.pixel))
                return;
            if (job->operation == TO_AVERAGED)
                NAME(spread)(job, part);
            else if (job->operation == TO_ALL_MAXIMA)
                NAME(share)(job, part);
            else
                NAME(select)(job, part);
        }
    }
}

#undef T
#undef NAME
