#include "base/tstring.h"

#include "base/util.h"

void tstring_done(TString *string) {
    buffer_unref(string->owner);
    *string = (TString){0};
}

Status *tstring_allocate(TString *string, size_t size, char **ret_data) {
    Buffer *owner = NULL;
    TRY(buffer_new(size, &owner));
    tstring_done(string);
    *string = (TString){owner->data, size, owner};
    *ret_data = owner->data;
    return NULL;
}

Status *tstring_set(TString *string, const void *data, size_t size) {
    TString copy = {0};
    if (size > 0) {
        char *bytes = NULL;
        TRY(tstring_allocate(&copy, size, &bytes));
        memcpy(bytes, data, size);
    }
    tstring_done(string);
    *string = copy;
    return NULL;
}

void tstring_view(TString *string, Buffer *owner, const char *data, size_t size) {
    buffer_ref(owner);
    tstring_done(string);
    *string = (TString){data, size, owner};
}

void tstring_share(TString *string, const TString *source) {
    tstring_view(string, source->owner, source->data, source->size);
}

// Neighbouring strings of one owner.
typedef struct Streak {
    Buffer *owner;
    size_t length;
} Streak;

static void gain(Streak streak) {
    if (streak.owner)
        atomic_fetch_add_explicit(&streak.owner->object.references, streak.length,
                                  memory_order_relaxed);
}

static void lose(Streak streak) {
    if (streak.owner && streak.length > 1)
        atomic_fetch_sub_explicit(&streak.owner->object.references, streak.length - 1,
                                  memory_order_relaxed);
    buffer_unref(streak.owner);
}

static Streak streak_at(const TString *strings, size_t count) {
    Buffer *owner = strings->owner;
    size_t same = 1;
    while (same + 4 <= count &&
           ((strings[same].owner == owner) & (strings[same + 1].owner == owner) &
            (strings[same + 2].owner == owner) & (strings[same + 3].owner == owner)))
        same += 4;
    while (same < count && strings[same].owner == owner)
        same++;
    return (Streak){owner, same};
}

static void for_each_streak(const TString *strings, size_t count, void (*apply)(Streak)) {
    for (size_t i = 0; i < count;) {
        Streak streak = streak_at(strings + i, count - i);
        apply(streak);
        i += streak.length;
    }
}

void tstrings_release(const TString *strings, size_t count) {
    for_each_streak(strings, count, lose);
}

void tstrings_share(TString *strings, const TString *sources, size_t count) {
    for_each_streak(sources, count, gain);
    tstrings_release(strings, count);
    if (count > 0)
        memmove(strings, sources, count * sizeof *strings);
}

Status *tstring_to_text(const TString *string, char **ret) {
    if (string->size > 0 && memchr(string->data, '\0', string->size))
        return status_invalid("a NUL byte stands in a string that is used as text");
    char *text = strndup(string->size > 0 ? string->data : "", string->size);
    if (!text)
        return status_no_memory();
    *ret = text;
    return NULL;
}
