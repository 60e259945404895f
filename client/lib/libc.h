// What glibc has and musl lacks. The build includes this ahead of each of the library's sources.
#pragma once

#include <errno.h>
#include <unistd.h>

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                                                                   \
    __extension__({                                                                                \
        long outcome_;                                                                             \
        do                                                                                         \
            outcome_ = (long)(call);                                                               \
        while (outcome_ == -1 && errno == EINTR);                                                  \
        outcome_;                                                                                  \
    })
#endif
