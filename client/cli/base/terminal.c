#include "base/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool is_terminal(FILE *stream) {
    const char *name = getenv("TERM");
    return isatty(fileno(stream)) && !(name && strcmp(name, "dumb") == 0);
}

const char *style(FILE *stream, Style which) {
    static const char *const SEQUENCES[] = {
        [STYLE_PLAIN] = "\033[0m",
        [STYLE_BOLD] = "\033[1m",
        [STYLE_ERROR] = "\033[1;31m",
    };
    const char *no_colour = getenv("NO_COLOR");
    return is_terminal(stream) && !(no_colour && no_colour[0]) ? SEQUENCES[which] : "";
}
