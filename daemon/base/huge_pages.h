// Memory for what is large and stays. Pieces lie side by side, so that they fill huge pages, and
// each goes back to the system by itself.
#pragma once

#include <stddef.h>

// NULL if there is no memory.
void *huge_pages_take(size_t size);
void huge_pages_return(void *memory, size_t size);
