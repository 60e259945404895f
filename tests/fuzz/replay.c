// Stands in for libFuzzer: passes each file in the given directories through a target, once.
#include <err.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "fuzz/target.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size) {
    (void)data;
    (void)size;
    (void)max_size;
    errx(EXIT_FAILURE, "a replay mutates nothing");
}

// The memory has the file's exact size, so that a sanitizer sees a read past its end.
static void replay(const char *path) {
    struct stat info;
    FILE *file = fopen(path, "re");
    if (!file || fstat(fileno(file), &info) < 0)
        err(EXIT_FAILURE, "%s", path);
    size_t size = info.st_size;
    uint8_t *data = malloc(size);
    if (!data || fread(data, 1, size, file) != size || fclose(file))
        err(EXIT_FAILURE, "%s", path);
    LLVMFuzzerTestOneInput(data, size);
    free(data);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        char pattern[PATH_MAX];
        glob_t seeds;
        snprintf(pattern, sizeof pattern, "%s/*", argv[i]);
        if (glob(pattern, 0, NULL, &seeds) != 0)
            errx(EXIT_FAILURE, "%s has no seeds", argv[i]);
        for (size_t s = 0; s < seeds.gl_pathc; s++)
            replay(seeds.gl_pathv[s]);
        printf("Replayed %zu seeds of %s\n", seeds.gl_pathc, argv[i]);
        globfree(&seeds);
    }
    return EXIT_SUCCESS;
}
