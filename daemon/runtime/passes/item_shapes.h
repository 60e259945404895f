// The shapes of what is read out of lists and tensor arrays. No shape function can know them, as it
// sees only a handle, yet without them a recurrent network's whole loop would be sized at run time.
#pragma once

#include "runtime/program.h"

// Narrows the shape of output 0 if the instruction is such a read, and it is plain how the list or
// array was filled. The instructions before it have been visited. Also settles the size of an array
// that cannot grow.
void refine_item_shape(Instr *instr);
