// A session's named state: variables, tables, random streams. Any thread may call.
#pragma once

#include <stdint.h>

#include "base/attr.h"
#include "base/object.h"

typedef struct Resources Resources;

Status *resources_new(Resources **ret);
void resources_free(Resources *resources);

typedef Status *ResourceFactory(Resources *resources, const char *name, const Attrs *attrs,
                                Object **ret);

// The resource of that class which a node names: by its `container` and `shared_name` attributes,
// or by `node_name` if it shares none. `create` makes it on first use. Borrowed: it lasts as long
// as `resources`.
Status *resources_get(Resources *resources, const ObjectClass *class, const char *node_name,
                      const Attrs *attrs, ResourceFactory *create, Object **ret);

// One of them. It lasts as long as they do.
typedef struct Resource {
    const char *key; // the same in every session
    Object *object;
    const struct Resource *older;
} Resource;

// NULL if there is none.
const Resource *resources_find(Resources *resources, const char *key);
// Takes over the reference, also if it fails. The key must be new.
Status *resources_add(Resources *resources, const char *key, Object *object);

// Promises that what exists now will not be written again. The newest of those is the head of a
// list, which may be walked with no lock.
void resources_seal(Resources *resources);
const Resource *resources_sealed(const Resources *resources);

// Advances whenever a value that a plan has folded is overwritten.
uint64_t resources_epoch(const Resources *resources);
void resources_advance_epoch(Resources *resources);
