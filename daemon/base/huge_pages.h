// Memory for what is large and stays. Pieces lie side by side, so that they fill huge pages, and
// each goes back to the system by itself.
#pragma once

#include <stddef.h>

#define HUGE_PAGE ((size_t)2 << 20)

// NULL if there is no memory.
void *huge_pages_take(size_t size);
void huge_pages_return(void *memory, size_t size);

// A mapping of zeros that shares its huge pages with nothing, for munmap. `size` is in whole pages.
void *huge_pages_map(size_t size);
