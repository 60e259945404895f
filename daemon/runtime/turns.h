// Heavy runs take turns on the cores, so that threads do not outnumber them for long. A few such
// runs follow one another, each on the whole team; many go side by side, on a core each. Light runs
// take no turn, and so never wait behind these.
#pragma once

#include "base/cancel.h"

// Sets how many cores there are, before any turn is taken.
void turns_init(int cores);

// Waits for `threads` cores or for one, and says which. It gives only one turn of several at once.
Status *turn_begin(int threads, const Cancel *cancel, int *ret_threads);
void turn_end(int threads);
