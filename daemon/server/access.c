#include "server/access.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/util.h"

static const char SEPARATORS[] = " \t,";

static bool find_user(const char *name, id_t *ret) {
    const struct passwd *user = getpwnam(name);
    *ret = user ? user->pw_uid : 0;
    return user;
}

static bool find_group(const char *name, id_t *ret) {
    const struct group *group = getgrnam(name);
    *ret = group ? group->gr_gid : 0;
    return group;
}

static bool parse_id(const char *text, id_t *ret) {
    unsigned long long number = strtoull(text, NULL, 10);
    *ret = (id_t)number;
    return !text[strspn(text, "0123456789")] && number < (id_t)-1;
}

static Status *add(IdList *list, bool (*find)(const char *, id_t *), const char *name) {
    id_t id = 0;
    if (!parse_id(name, &id) && !find(name, &id))
        return status_new(CODE_NOT_FOUND, "there is no %s '%s'",
                          find == find_user ? "user" : "group", name);
    if (!array_reserve(&list->ids, &list->capacity, list->count + 1, sizeof id))
        return status_no_memory();
    list->ids[list->count++] = id;
    return NULL;
}

static Status *add_user(Access *access, const char *name) {
    if (!streq(name, "*"))
        return status_prefix(add(&access->users, find_user, name), "allow_users");
    access->everyone = true;
    return NULL;
}

static Status *add_group(Access *access, const char *name) {
    if (streq(name, DEFAULT_GROUP) && !getgrnam(name))
        return NULL;
    return status_prefix(add(&access->groups, find_group, name), "allow_groups");
}

// Keeps the first failure in `*failure`.
static void add_each(Access *access, Status *(*add_one)(Access *, const char *), const char *names,
                     Status **failure) {
    char copy[SETTING_TEXT_SIZE];
    snprintf(copy, sizeof copy, "%s", names);
    char *rest = copy;
    for (const char *name; (name = strsep(&rest, SEPARATORS));) {
        Status *status = *name ? add_one(access, name) : NULL;
        if (*failure)
            status_free(status);
        else
            *failure = status;
    }
}

Status *access_init(const Settings *values, Access *ret) {
    *ret = (Access){0};
    Status *failure = NULL;
    add_each(ret, add_group, values->allow_groups, &failure);
    add_each(ret, add_user, values->allow_users, &failure);
    return failure;
}

void access_done(Access *access) {
    free(access->users.ids);
    free(access->groups.ids);
    *access = (Access){0};
}

static bool has(const IdList *list, id_t id) {
    for (size_t i = 0; i < list->count; i++)
        if (list->ids[i] == id)
            return true;
    return false;
}

static bool has_supplementary_group(const IdList *list, int socket) {
    socklen_t size = 0;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
        return false;
    AUTO_FREE gid_t *groups = malloc(size);
    if (!groups || getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return false;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (has(list, groups[i]))
            return true;
    return false;
}

Status *access_check(const Access *access, int socket, const struct ucred *peer) {
    if (access->everyone || peer->uid == 0 || peer->uid == geteuid() ||
        has(&access->users, peer->uid) || has(&access->groups, peer->gid) ||
        has_supplementary_group(&access->groups, socket))
        return NULL;
    if (!*settings.allow_groups)
        return status_new(CODE_PERMISSION_DENIED, "user %u is not in allow_users", peer->uid);
    return status_new(CODE_PERMISSION_DENIED,
                      "user %u is not in allow_users, nor in a group of allow_groups (%s); "
                      "whoever joins one must log in again",
                      peer->uid, settings.allow_groups);
}
