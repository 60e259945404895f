#include "ops/text/composer.h"
#include "base/limited_calloc.h"

#include <stdarg.h>
#include <stdio.h>

#define MAX_TEXT_BYTES ((size_t)1 << 31)

enum {
    CANCEL_INTERVAL_BITS = 16, // a cancel is looked for every 64 kB, or that many strings
    SHORT_TEXT = 64,
};

Composer composer_for(const Call *call, int index) {
    return (Composer){.strings = call->out[index], .cancel = call->host->cancel};
}

void composer_done(Composer *composer) {
    writer_done(&composer->text);
}

char *composer_extend(Composer *composer, size_t size) {
    Writer *text = &composer->text;
    if (text->failed || size > MAX_TEXT_BYTES - text->size ||
        !limited_reserve(&text->data, &text->capacity, text->size + size + 1, 1)) {
        text->failed = true;
        return NULL;
    }
    text->size += size;
    return (char *)text->data + text->size - size;
}

void composer_bytes(Composer *composer, const void *data, size_t size) {
    char *target = size ? composer_extend(composer, size) : NULL;
    if (target)
        memcpy(target, data, size);
}

void composer_append(Composer *composer, const TString *string) {
    composer_bytes(composer, string->data, string->size);
}

void composer_printf(Composer *composer, const char *format, ...) {
    char small[SHORT_TEXT];
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (size < sizeof small) {
        composer_bytes(composer, small, size);
        return;
    }
    char *target = composer_extend(composer, size); // which leaves room for a NUL
    if (!target)
        return;
    va_start(arguments, format);
    vsnprintf(target, size + 1, format, arguments);
    va_end(arguments);
}

static Status *check_room(const Composer *composer) {
    if (!composer->text.failed)
        return NULL;
    return status_new(CODE_RESOURCE_EXHAUSTED,
                      "the text needs over 2 GiB, or more memory than is free");
}

Status *composer_check(const Composer *composer) {
    TRY(check_room(composer));
    return cancel_check(composer->cancel);
}

Status *composer_next(Composer *composer) {
    size_t start = composer->start, end = composer->text.size, count = (size_t)composer->count;
    ((TString *)composer->strings->data)[composer->count++].size = end - start;
    composer->start = end;
    bool is_due = ((start + count) ^ (end + count + 1)) >> CANCEL_INTERVAL_BITS;
    return is_due ? composer_check(composer) : check_room(composer);
}

Status *composer_finish(Composer *composer) {
    CLEANUP(buffer_unrefp) Buffer *buffer = NULL;
    TRY(writer_finish(&composer->text, &buffer));
    TString *strings = composer->strings->data;
    const char *next = buffer->data;
    for (int64_t i = 0; i < composer->count; i++) {
        tstring_view(&strings[i], buffer, next, strings[i].size);
        next += strings[i].size;
    }
    return NULL;
}

Status *transform_strings(Call *call, Transform *transform, void *context) {
    CLEANUP(composer_done) Composer composer = composer_for(call, 0);
    const TString *strings = call->in[0]->data;
    for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
        TRY(cancel_poll(composer.cancel, i));
        TRY(transform(context, &strings[i], &composer));
        TRY(composer_next(&composer));
    }
    return composer_finish(&composer);
}
