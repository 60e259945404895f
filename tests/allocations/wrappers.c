// What the linker's --wrap puts in place of each way to get memory.
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "allocations/ration.h"
#include "base/arena.h"

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*,bugprone-macro-parentheses): the linker's names

enum {
    MAX_OWN_FRAMES = 5
};

extern const char __executable_start[], etext[];

Ration *_Atomic ration;
Side own_side = SIDE_LIBRARY;

// From `caller` on. Frames in other libraries move from one process to the next, and are left out.
static void read_stack(const void *caller, uint32_t ret[static RATION_FRAMES]) {
    void *frames[RATION_FRAMES + MAX_OWN_FRAMES];
    int count = backtrace(frames, RATION_FRAMES + MAX_OWN_FRAMES), first = 0, kept = 0;
    while (first < count && frames[first] != caller)
        first++;
    for (int i = first; i < count && kept < RATION_FRAMES; i++) {
        uintptr_t address = (uintptr_t)frames[i], start = (uintptr_t)__executable_start;
        if (address > start && address < (uintptr_t)etext)
            ret[kept++] = (uint32_t)(address - start - 1);
    }
}

// False if it was known.
static bool learn_stack(const uint32_t stack[static RATION_FRAMES]) {
    uint64_t hash = ration->is_lasting;
    for (int i = 0; i < ration->depth; i++)
        hash = (hash + stack[i] + 1) * UINT64_C(0x9e3779b97f4a7c15);
    for (uint64_t i = 0; i < RATION_STACKS; i++) {
        uint64_t found = 0;
        _Atomic uint64_t *slot = &ration->known[((hash >> 32) + i) % RATION_STACKS];
        if (atomic_compare_exchange_strong(slot, &found, hash) || found == hash)
            return found == 0;
    }
    return true;
}

static bool is_chosen(const void *caller) {
    int64_t number = ++ration->count;
    if (ration->first_failed)
        return ration->is_lasting;
    if (number <= ration->granted)
        return false;
    uint32_t stack[RATION_FRAMES] = {0};
    read_stack(caller, stack);
    if (ration->depth > 0 && !learn_stack(stack))
        return false;
    if (!atomic_compare_exchange_strong(&ration->first_failed, &(int64_t){0}, number))
        return ration->is_lasting;
    for (int i = 0; i < RATION_FRAMES; i++)
        ration->stack[i] = stack[i];
    return true;
}

// An arena's own blocks are part of the allocation that needs them.
static _Thread_local bool is_inside;

static bool must_fail(const void *caller) {
    if (is_inside || !ration || ration->side != own_side || !is_chosen(caller))
        return false;
    errno = ENOMEM;
    return true;
}

#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        if (must_fail(__builtin_return_address(0)))                                                \
            return failure;                                                                        \
        bool was_inside = is_inside;                                                               \
        is_inside = true;                                                                          \
        type result = __real_##name arguments;                                                     \
        is_inside = was_inside;                                                                    \
        return result;                                                                             \
    }

typedef int Comparison(const void *a, const void *b);

// clang-format off
WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(char *, strndup, NULL, (const char *text, size_t size), (text, size))
WRAP(int, vasprintf, -1, (char **ret, const char *format, va_list args), (ret, format, args))
WRAP(FILE *, open_memstream, NULL, (char **text, size_t *size), (text, size))
WRAP(char *, realpath, NULL, (const char *path, char *buffer), (path, buffer))
WRAP(char *, getcwd, NULL, (char *buffer, size_t size), (buffer, size))
WRAP(void *, tsearch, NULL, (const void *key, void **root, Comparison *by), (key, root, by))
WRAP(void *, mmap, MAP_FAILED,
     (void *at, size_t size, int protection, int flags, int descriptor, off_t offset),
     (at, size, protection, flags, descriptor, offset))
WRAP(int, memfd_create, -1, (const char *name, unsigned flags), (name, flags))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t *ret, const pthread_attr_t *how, void *(*work)(void *), void *context),
     (ret, how, work, context))

// Few of these need a new block, but any of them could.
WRAP(void *, arena_alloc, NULL, (Arena *arena, size_t count, size_t size), (arena, count, size))
WRAP(void *, arena_copy, NULL, (Arena *arena, const void *items, size_t count, size_t size),
     (arena, items, count, size))
WRAP(char *, arena_strndup, NULL, (Arena *arena, const char *text, size_t size), (arena, text, size))
WRAP(char *, arena_strdup, NULL, (Arena *arena, const char *text), (arena, text))
WRAP(bool, arena_hold, false, (Arena *arena, Object *object), (arena, object))
// clang-format on

int __wrap_asprintf(char **ret, const char *format, ...);
int __wrap_asprintf(char **ret, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int length = __wrap_vasprintf(ret, format, args);
    va_end(args);
    return length;
}

// NOLINTEND(*-reserved-identifier,cert-dcl*,bugprone-macro-parentheses)
