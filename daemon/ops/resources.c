#include "ops/resources.h"

#include <pthread.h>
#include <stdio.h>

#include "base/map.h"
#include "base/util.h"

struct Resources {
    pthread_mutex_t lock;
    Map by_key;
    Arena arena; // the keys, and a reference to each resource
    const Resource *newest;
    const Resource *newest_sealed;
    _Atomic uint64_t epoch;
};

Status *resources_new(Resources **ret) {
    Resources *resources = calloc(1, sizeof *resources);
    if (!resources)
        return status_no_memory();
    pthread_mutex_init(&resources->lock, NULL);
    *ret = resources;
    return NULL;
}

void resources_free(Resources *resources) {
    if (!resources)
        return;
    map_done(&resources->by_key);
    arena_done(&resources->arena);
    pthread_mutex_destroy(&resources->lock);
    free(resources);
}

static Status *add(Resources *resources, const char *key, Object *object) {
    Arena *arena = &resources->arena;
    Resource value = {arena_strdup(arena, key), object, resources->newest};
    Resource *resource = arena_copy(arena, &value, 1, sizeof value);
    bool added = value.key && resource && arena_hold(arena, object) &&
                 map_put_text(&resources->by_key, value.key, resource);
    object_unref(object);
    if (!added)
        return status_no_memory();
    resources->newest = resource;
    return NULL;
}

Status *resources_get(Resources *resources, const ObjectClass *class, const char *node_name,
                      const Attrs *attrs, ResourceFactory *create, Object **ret) {
    const char *shared_name = attr_string(attrs, "shared_name");
    const char *name = *shared_name ? shared_name : node_name;
    AUTO_FREE char *key = NULL;
    if (asprintf(&key, "%s\n%s\n%s", class->name, attr_string(attrs, "container"), name) < 0) {
        key = NULL;
        return status_no_memory();
    }
    Status *status = NULL;
    pthread_mutex_lock(&resources->lock);
    const Resource *resource = map_get_text(&resources->by_key, key);
    Object *object = resource ? resource->object : NULL;
    if (!object) {
        status = create(resources, name, attrs, &object);
        if (!status)
            status = add(resources, key, object);
    }
    pthread_mutex_unlock(&resources->lock);
    if (!status)
        *ret = object;
    return status;
}

const Resource *resources_find(Resources *resources, const char *key) {
    pthread_mutex_lock(&resources->lock);
    const Resource *resource = map_get_text(&resources->by_key, key);
    pthread_mutex_unlock(&resources->lock);
    return resource;
}

Status *resources_add(Resources *resources, const char *key, Object *object) {
    pthread_mutex_lock(&resources->lock);
    Status *status = add(resources, key, object);
    pthread_mutex_unlock(&resources->lock);
    return status;
}

void resources_seal(Resources *resources) {
    resources->newest_sealed = resources->newest;
}

const Resource *resources_sealed(const Resources *resources) {
    return resources->newest_sealed;
}

uint64_t resources_epoch(const Resources *resources) {
    return atomic_load(&resources->epoch);
}

void resources_advance_epoch(Resources *resources) {
    atomic_fetch_add(&resources->epoch, 1);
}
