// As docs/tfctl.1 lists them.
#pragma once

enum {
    FAILED = 1,
    USAGE,
    BAD_MODEL,
    BAD_INPUT,
    NO_DAEMON,
    TIMED_OUT,
};
