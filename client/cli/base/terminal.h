// What only a terminal gets.
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef enum Style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_ERROR,
} Style;

// Whether `stream` is a terminal that understands escape sequences.
bool is_terminal(FILE *stream);
// What switches to a style. Empty unless `stream` is a terminal and $NO_COLOR is unset.
const char *style(FILE *stream, Style which);
