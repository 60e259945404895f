// Adds what the job's pixels give to the weights of some blocks of channels, in elements of type T.

CLONES static void ADD_PRODUCTS(void *context, int64_t first_block, int64_t end_block) {
    const Job *job = context;
    const Window *window = &job->convolution->window;
    int64_t filters = job->convolution->filters;
    int64_t depth = window->channels / job->convolution->groups;
    int64_t width = filters / job->convolution->groups;
    int64_t first = first_block * CHANNEL_BLOCK;
    int64_t end = min64(end_block * CHANNEL_BLOCK, window->channels);
    for (int64_t pixel = job->first; pixel < job->end; pixel++) {
        if (cancel_interrupts(job->cancel, pixel))
            return;
        const T *restrict gradient = (const T *)job->gradient + pixel * filters;
        for (TapCursor at = tap_cursor(window, pixel); tap_cursor_next(&at);) {
            const T *restrict image = (const T *)job->images + at.pixel * window->channels;
            T *restrict weights = (T *)job->out + at.tap * depth * filters;
            if (depth == 1 && width == 1) {
                for (int64_t c = first; c < end; c++)
                    weights[c] += image[c] * gradient[c];
                continue;
            }
            for (int64_t c = first; c < end; c++)
                for (int64_t f = c / depth * width, stop = f + width; f < stop; f++)
                    weights[c % depth * filters + f] += image[c] * gradient[f];
        }
    }
}

#undef T
#undef ADD_PRODUCTS
#undef CLONES
