// The sizes in tfd.proto's comments that both ends must agree on.
#pragma once

enum {
    MAX_INLINE_SIZE = 1024,       // a larger tensor goes in shared memory, where there is room
    MAX_LANES = 64,               // of a connection
    MAX_FILE_PART_SIZE = 4 << 20, // what one event reads or writes
};
