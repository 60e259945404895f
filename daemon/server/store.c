#include "server/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/map.h"
#include "server/census.h"
#include "server/connection.h"
#include "server/log.h"
#include "server/mapped_buffer.h"
#include "server/message.h"
#include "server/thread.h"

enum {
    // Each is a mapping too, and Linux gives a process 65,530 of those.
    MAX_DESCRIPTORS = 32768
};

static struct {
    pthread_mutex_t lock;
    Map by_name;
    LIST_HEAD(, Stored) named;
} store = {.lock = PTHREAD_MUTEX_INITIALIZER};

static atomic_size_t descriptor_count;

static void tell_publisher(const Stored *stored) {
    Tfd__Released released = TFD__RELEASED__INIT;
    released.request = stored->request;
    Tfd__Event event = TFD__EVENT__INIT;
    event.kind_case = TFD__EVENT__KIND_RELEASED;
    event.released = &released;
    Tfd__Response response = TFD__RESPONSE__INIT;
    response.kind_case = TFD__RESPONSE__KIND_EVENT;
    response.event = &event;
    // An empty frame ends the connection, which releases the client's side just as well.
    CLEANUP(frame_done) Frame frame = {0};
    status_free(response_pack(&response, &frame));
    connection_tell(stored->publisher, &frame);
}

static void stored_free(void *context) {
    Stored *stored = context;
    buffer_unref(stored->content);
    if (stored->descriptor >= 0) {
        close(stored->descriptor);
        descriptor_count--;
    }
    free(stored->string_sizes);
    free(stored);
}

static void stored_destroy(Object *object) {
    Stored *stored = (Stored *)object;
    census.objects--;
    census.object_bytes -= stored->content->size;
    if (stored->request)
        tell_publisher(stored);
    janitor_submit(&stored->release);
}

static const ObjectClass stored_class = {"stored object", stored_destroy};

static Status *stored_wrap(Buffer *content, Stored **ret) {
    Stored *stored = malloc(sizeof *stored);
    if (!stored)
        return status_no_memory();
    *stored = (Stored){
        .content = buffer_ref(content), .descriptor = -1, .release = {stored_free, stored}};
    object_init(&stored->object, &stored_class);
    census.objects++;
    census.object_bytes += content->size;
    *ret = stored;
    return NULL;
}

// The other half is for connections and lanes.
static Status *keep_descriptor(Stored *stored, int descriptor) {
    struct rlimit limit;
    if (descriptor_count >= MAX_DESCRIPTORS ||
        (getrlimit(RLIMIT_NOFILE, &limit) == 0 && descriptor_count >= limit.rlim_cur / 2))
        return status_new(CODE_RESOURCE_EXHAUSTED, "the store has too many large objects");
    stored->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (stored->descriptor < 0)
        return status_from_errno(errno, "cannot keep the object's memfd");
    descriptor_count++;
    return NULL;
}

Status *stored_map(int descriptor, uint64_t size, Stored **ret) {
    Mapping mapping;
    bool may_change = true;
    int error = sealed_map(descriptor, size, &mapping, &may_change);
    if (error == -EPERM || error == -EACCES)
        return status_invalid("an object's memfd must be sealed against shrinking and writing");
    if (error == -ERANGE)
        return status_invalid("the memfd cannot hold an object of %" PRIu64 " bytes", size);
    if (error)
        return status_from_errno(error, "cannot map the object");
    CLEANUP(buffer_unrefp) Buffer *content = NULL;
    CLEANUP(stored_unrefp) Stored *stored = NULL;
    TRY(buffer_from_mapping(mapping, may_change, &content));
    TRY(stored_wrap(content, &stored));
    TRY(keep_descriptor(stored, descriptor));
    *ret = take_pointer(&stored);
    return NULL;
}

static bool try_memfd(size_t size, Fill *fill, const void *source, Stored **ret) {
    Mapping draft;
    int descriptor = -1;
    if (size < MIN_SHARED_OBJECT || draft_create(size, &draft, &descriptor) < 0)
        return false;
    fill(draft.data, source, size);
    mapping_done(&draft);
    if (draft_seal(descriptor) == 0)
        status_free(stored_map(descriptor, size, ret));
    close(descriptor);
    return *ret;
}

Status *stored_new(size_t size, Fill *fill, const void *source, Stored **ret) {
    // This refuses what the machine or the user cannot hold. Untouched, it costs nothing.
    CLEANUP(buffer_unrefp) Buffer *content = NULL;
    TRY(buffer_new(size, &content));
    buffer_unref(take_pointer(&content));
    *ret = NULL;
    if (try_memfd(size, fill, source, ret))
        return NULL;
    TRY(buffer_new(size, &content));
    if (size > 0)
        fill(content->data, source, size);
    return stored_wrap(content, ret);
}

Status *store_add(Stored *stored, uint64_t request) {
    LOCKED(&store.lock);
    if (map_get_text(&store.by_name, stored->name))
        return status_new(CODE_ALREADY_EXISTS, "an object is already published as '%s'",
                          stored->name);
    if (!map_put_text(&store.by_name, stored->name, stored))
        return status_no_memory();
    stored->request = request;
    object_ref(&stored->object);
    LIST_INSERT_HEAD(&store.named, stored, link);
    return NULL;
}

static Status *not_found(const char *name) {
    return status_new(CODE_NOT_FOUND, "no object is published as '%s'", name);
}

Status *store_find(const char *name, Stored **ret) {
    LOCKED(&store.lock);
    *ret = (Stored *)object_ref(map_get_text(&store.by_name, name));
    return *ret ? NULL : not_found(name);
}

static void unname(Stored *stored) {
    map_remove(&store.by_name, stored->name, strlen(stored->name));
    LIST_REMOVE(stored, link);
    object_unref(&stored->object);
}

Status *store_remove(const char *name) {
    LOCKED(&store.lock);
    Stored *stored = map_get_text(&store.by_name, name);
    if (!stored)
        return not_found(name);
    unname(stored);
    return NULL;
}

void store_forget_publisher(uint64_t publisher) {
    LOCKED(&store.lock);
    for (Stored *stored = LIST_FIRST(&store.named), *next; stored; stored = next) {
        next = LIST_NEXT(stored, link);
        if (stored->publisher == publisher && !stored->kept)
            unname(stored);
    }
}

void store_clear(void) {
    LOCKED(&store.lock);
    while (!LIST_EMPTY(&store.named))
        unname(LIST_FIRST(&store.named));
    map_done(&store.by_name);
}

bool store_is_empty(void) {
    LOCKED(&store.lock);
    return LIST_EMPTY(&store.named);
}

Status *store_each(Status *(*visit)(const Stored *stored, void *context), void *context) {
    LOCKED(&store.lock);
    for (const Stored *stored = LIST_FIRST(&store.named); stored; stored = LIST_NEXT(stored, link))
        TRY(visit(stored, context));
    return NULL;
}
