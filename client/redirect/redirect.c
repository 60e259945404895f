// The module that `tfctl exec` gives the dynamic linker: see rtld-audit(7). Whenever a program asks
// for libtensorflow, by whatever path, it gets the drop-in that lies beside this module.
//
// LD_LIBRARY_PATH loses to DT_RPATH, and LD_PRELOAD to a dlopen of a full path.
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

unsigned la_version(unsigned version) {
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

static const char *replacement_for(const char *file) {
    if (fnmatch("libtensorflow.so*", file, 0) == 0)
        return "libtensorflow.so.2";
    if (fnmatch("libtensorflow_framework.so*", file, 0) == 0)
        return "libtensorflow_framework.so.2";
    return NULL;
}

// The linker's lock is held, and it copies the result. <link.h> names the parameters.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    static char path[PATH_MAX];
    (void)cookie;
    const char *file = replacement_for(basename(name));
    Dl_info self;
    if (flag != LA_SER_ORIG || !file || !dladdr(path, &self))
        return (char *)name;
    int directory_size = (int)(basename(self.dli_fname) - self.dli_fname);
    int size = snprintf(path, sizeof path, "%.*s%s", directory_size, self.dli_fname, file);
    return size < (int)sizeof path ? path : NULL;
}
