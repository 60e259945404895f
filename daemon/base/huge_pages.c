#include "base/huge_pages.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"

#define MIN_STRETCH (32 * HUGE_PAGE) // only what is touched takes memory

// What is left of the latest mapping.
static struct {
    pthread_mutex_t lock;
    char *next;
    size_t size;
    size_t pieces; // that are in use, from any mapping
} stretch = {PTHREAD_MUTEX_INITIALIZER};

void *huge_pages_map(size_t size) {
    char *start =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t skipped = align_up((uintptr_t)start, HUGE_PAGE) - (uintptr_t)start;
    munmap(start, skipped);
    munmap(start + skipped + size, HUGE_PAGE - skipped);
    madvise(start + skipped, size, MADV_HUGEPAGE);
    return start + skipped;
}

static bool map_stretch(size_t needed) {
    size_t size = needed > MIN_STRETCH ? align_up(needed, HUGE_PAGE) : MIN_STRETCH;
    char *start = huge_pages_map(size);
    if (!start)
        return false;
    munmap(stretch.next, stretch.size);
    stretch.next = start;
    stretch.size = size;
    return true;
}

static size_t in_whole_pages(size_t size) {
    return align_up(size, (size_t)getpagesize());
}

void *huge_pages_take(size_t size) {
    size = in_whole_pages(size);
    pthread_mutex_lock(&stretch.lock);
    char *memory = size <= stretch.size || map_stretch(size) ? stretch.next : NULL;
    if (memory) {
        stretch.next += size;
        stretch.size -= size;
        stretch.pieces++;
    }
    pthread_mutex_unlock(&stretch.lock);
    return memory;
}

// A hole takes one more mapping, of which a process has only so many.
void huge_pages_return(void *memory, size_t size) {
    if (munmap(memory, in_whole_pages(size)) < 0)
        madvise(memory, in_whole_pages(size), MADV_DONTNEED);
    pthread_mutex_lock(&stretch.lock);
    // The rest of the latest huge page is in memory too.
    if (--stretch.pieces == 0 && munmap(stretch.next, stretch.size) == 0) {
        stretch.next = NULL;
        stretch.size = 0;
    }
    pthread_mutex_unlock(&stretch.lock);
}
