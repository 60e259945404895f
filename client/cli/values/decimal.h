// Short cuts between float32 and decimal text, several times as fast as the C library
// (make bench-cli). Each gives up where its answer might differ from the library's.
#pragma once

#include "base/text.h"

// Reads all of `text` as a number whose fraction follows `mark`, rounding correctly.
bool decimal_to_float(Span text, char mark, float *ret);

enum {
    DECIMAL_TEXT_SIZE = 24,
};

// Writes as %g does, with the fewest digits from 6 on that read back as `value`.
bool decimal_from_float(float value, char text[DECIMAL_TEXT_SIZE]);
