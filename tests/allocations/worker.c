// Puts a worker on the test's ration, from when it has started. The listener has none.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "allocations/ration.h"
#include "base/status.h"

static void map_ration(void) {
    const char *path = getenv(RATION_VARIABLE);
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    Ration *mapped = mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED)
        abort();
    close(file);
    mapped->workers_started++;
    own_side = SIDE_DAEMON;
    ration = mapped;
}

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the linker's names
Status *__real_team_start(int threads);
Status *__wrap_team_start(int threads);

// The last thing that a worker does before it serves.
Status *__wrap_team_start(int threads) {
    TRY(__real_team_start(threads));
    map_ration();
    return NULL;
}
// NOLINTEND(*-reserved-identifier,cert-dcl*)
