// Plays the run through, as an allocator would see it: each block takes the tightest gap, or else
// the arena grows. Gaps are listed by size and know their neighbours, so a block takes the same
// time however many there are.
#include "runtime/memory_plan.h"

#include <sys/queue.h>

#include "base/buffer.h"
#include "base/util.h"

enum {
    SIZE_CLASSES = 64,   // one for each power of two
    MAX_CANDIDATES = 32, // how many gaps of one class are compared
};

// A stretch of the arena: a block in use, or a gap.
typedef struct Span {
    size_t offset;
    size_t size;
    bool is_gap;
    TAILQ_ENTRY(Span) by_offset;
    LIST_ENTRY(Span) by_size;
} Span;

typedef struct Heap {
    TAILQ_HEAD(Spans, Span) spans; // two gaps are never adjacent
    LIST_HEAD(, Span) gaps[SIZE_CLASSES];
    size_t size;
} Heap;

static int size_class(size_t size) {
    return SIZE_CLASSES - 1 - __builtin_clzll(size);
}

static void list_gap(Heap *heap, Span *span) {
    span->is_gap = true;
    LIST_INSERT_HEAD(&heap->gaps[size_class(span->size)], span, by_size);
}

static void remove_gap(Heap *heap, Span *gap) {
    LIST_REMOVE(gap, by_size);
    TAILQ_REMOVE(&heap->spans, gap, by_offset);
}

static bool is_tighter(const Span *gap, const Span *other) {
    return gap->size != other->size ? gap->size < other->size : gap->offset < other->offset;
}

static Span *tightest_gap(const Heap *heap, size_t size) {
    Span *best = NULL;
    for (int class = size_class(size); class < SIZE_CLASSES && !best; class ++) {
        Span *gap = LIST_FIRST(&heap->gaps[class]);
        for (int seen = 0; gap && seen < MAX_CANDIDATES; seen++, gap = LIST_NEXT(gap, by_size))
            if (gap->size >= size && (!best || is_tighter(gap, best)))
                best = gap;
    }
    return best;
}

static void take_from_gap(Heap *heap, Span *gap, Span *span) {
    span->offset = gap->offset;
    TAILQ_INSERT_BEFORE(gap, span, by_offset);
    if (gap->size == span->size) {
        remove_gap(heap, gap);
        return;
    }
    LIST_REMOVE(gap, by_size);
    gap->offset += span->size;
    gap->size -= span->size;
    list_gap(heap, gap);
}

static Status *take(Heap *heap, Span *span) {
    Span *gap = tightest_gap(heap, span->size), *top = TAILQ_LAST(&heap->spans, Spans);
    top = top && top->is_gap ? top : NULL;
    if (gap || (top && top->size >= span->size)) {
        take_from_gap(heap, gap ? gap : top, span);
        return NULL;
    }
    span->offset = top ? top->offset : heap->size;
    if (span->size > PTRDIFF_MAX - span->offset)
        return status_new(CODE_RESOURCE_EXHAUSTED, "the run needs more memory than there can be");
    if (top)
        remove_gap(heap, top);
    TAILQ_INSERT_TAIL(&heap->spans, span, by_offset);
    heap->size = span->offset + span->size;
    return NULL;
}

static void give_back(Heap *heap, Span *span) {
    Span *before = TAILQ_PREV(span, Spans, by_offset), *after = TAILQ_NEXT(span, by_offset);
    if (before && before->is_gap) {
        span->offset = before->offset;
        span->size += before->size;
        remove_gap(heap, before);
    }
    if (after && after->is_gap) {
        span->size += after->size;
        remove_gap(heap, after);
    }
    list_gap(heap, span);
}

static int compare_last(const void *a, const void *b) {
    const MemoryBlock *x = *(const MemoryBlock *const *)a;
    const MemoryBlock *y = *(const MemoryBlock *const *)b;
    return (x->last > y->last) - (x->last < y->last);
}

Status *memory_plan(MemoryBlock *blocks, size_t count, size_t *ret_arena_size) {
    AUTO_FREE Span *spans = calloc(count + 1, sizeof *spans); // one for each block
    AUTO_FREE const MemoryBlock **by_last = calloc(count + 1, sizeof(MemoryBlock *));
    if (!spans || !by_last)
        return status_no_memory();
    for (size_t i = 0; i < count; i++)
        by_last[i] = &blocks[i];
    qsort(by_last, count, sizeof(MemoryBlock *), compare_last);

    Heap heap = {TAILQ_HEAD_INITIALIZER(heap.spans)};
    size_t ended = 0;
    for (size_t i = 0; i < count; i++) {
        for (; by_last[ended]->last < blocks[i].first; ended++)
            if (by_last[ended]->size > 0)
                give_back(&heap, &spans[by_last[ended] - blocks]);
        spans[i].size = align_up(blocks[i].size, BUFFER_ALIGNMENT);
        if (spans[i].size > 0)
            TRY(take(&heap, &spans[i]));
        blocks[i].offset = spans[i].offset;
    }
    *ret_arena_size = heap.size;
    return NULL;
}
