#include "base/users.h"

#include <inttypes.h>
#include <pwd.h>

#include "base/memory.h"

char *user_name(int64_t uid) {
    if (uid < 0)
        return NULL;
    const struct passwd *user = getpwuid((uid_t)uid);
    return user ? format("%s", user->pw_name) : format("%" PRId64, uid);
}
