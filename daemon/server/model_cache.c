#include "server/model_cache.h"

#include <fcntl.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/memory_limit.h"
#include "server/janitor.h"
#include "server/settings.h"
#include "server/thread.h"

enum {
    MAX_LINGERING = 64,
    // A smaller GraphDef is imported and planned again in about a millisecond, and some programs
    // make them by the thousand.
    MIN_LINGERING_GRAPH_SIZE = 64 << 10,
    CANCEL_POLL_NS = 5 * 1000 * 1000,
    // For a client that does not answer about its files, before others load the model themselves.
    PATIENCE_NS = 1000 * 1000 * 1000,
};

typedef struct Entry {
    Model *model;
    XXH128_hash_t key;
    uint64_t number;
    size_t users;
    int memfd; // -1 unless it has users
    size_t pins;
    char *pinned_directory; // NULL if it has never been pinned
    bool lingers;           // not once it has lost a name, until it is loaded again
    int64_t last_used;
    TAILQ_ENTRY(Entry) link;
} Entry;

typedef TAILQ_HEAD(Entries, Entry) Entries;

typedef struct Pin {
    Entry *entry;
    struct Pin *next;
    char name[];
} Pin;

// A load in progress, on the stack of its thread.
typedef struct Flight {
    const ModelSource *source;
    bool has_begun;
    LIST_ENTRY(Flight) link;
} Flight;

typedef struct Use {
    ModelUse use;
    Entry *entry;
} Use;

static struct {
    pthread_mutex_t lock; // never held while a model is loaded, compared or freed
    pthread_cond_t landed;
    pthread_cond_t review;
    Entries entries; // by number
    Pin *pins;
    LIST_HEAD(, Flight) flights;
    uint64_t loads;
    uint64_t hits;
    bool stopping;
} cache = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
           TAILQ_HEAD_INITIALIZER(cache.entries)};

// ---- Lingering ----

static bool is_unused(const Entry *entry) {
    return entry->users == 0 && entry->pins == 0;
}

static void evict(Entry *entry, Entries *evicted) {
    TAILQ_REMOVE(&cache.entries, entry, link);
    TAILQ_INSERT_TAIL(evicted, entry, link);
}

static void free_entries(Entries *entries) {
    if (TAILQ_EMPTY(entries))
        return;
    for (Entry *entry = TAILQ_FIRST(entries), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        model_unrefp(&entry->model);
        free(entry->pinned_directory);
        free(entry);
    }
    TAILQ_INIT(entries);
    janitor_trim_soon();
}

static ModelCounts count_models(void) {
    ModelCounts counts = {.loads = cache.loads, .hits = cache.hits};
    const Entry *entry;
    TAILQ_FOREACH(entry, &cache.entries, link) {
        size_t bytes = model_bytes(entry->model);
        counts.models++;
        counts.bytes += bytes;
        counts.pinned += entry->pins > 0;
        counts.lingering += is_unused(entry);
        counts.lingering_bytes += is_unused(entry) ? bytes : 0;
    }
    return counts;
}

static Entry *longest_unused(void) {
    Entry *oldest = NULL;
    for (Entry *entry = TAILQ_FIRST(&cache.entries); entry; entry = TAILQ_NEXT(entry, link))
        if (is_unused(entry) && (!oldest || entry->last_used < oldest->last_used))
            oldest = entry;
    return oldest;
}

// One that is too large by itself goes first, so that it does not push out the others.
static void evict_unfit(Entries *evicted, uint64_t budget) {
    for (Entry *entry = TAILQ_FIRST(&cache.entries), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        if (is_unused(entry) && (!entry->lingers || model_bytes(entry->model) > budget))
            evict(entry, evicted);
    }
}

// Returns when the next model's time is up, or 0.
static int64_t evict_due(Entries *evicted) {
    const double longest_seconds = 1e9;
    double seconds = settings.model_linger_seconds;
    int64_t linger_ns = (int64_t)((seconds < longest_seconds ? seconds : longest_seconds) * 1e9);
    uint64_t budget = settings.model_memory_budget;
    evict_unfit(evicted, budget);
    for (Entry *oldest; (oldest = longest_unused()); evict(oldest, evicted)) {
        ModelCounts counts = count_models();
        int64_t due = oldest->last_used + linger_ns;
        if (due > monotonic_ns() && counts.lingering <= MAX_LINGERING &&
            counts.lingering_bytes <= budget)
            return due;
    }
    return 0;
}

// False when the worker is stopping.
static bool await_evictions(Entries *evicted) {
    LOCKED(&cache.lock);
    while (!cache.stopping) {
        int64_t due = evict_due(evicted);
        if (!TAILQ_EMPTY(evicted))
            return true;
        wait_until(&cache.review, &cache.lock, due);
    }
    return false;
}

static void keep_within_limits(void *context) {
    Entries evicted = TAILQ_HEAD_INITIALIZER(evicted);
    while (await_evictions(&evicted)) {
        free_entries(&evicted);
        if (thread_try_start("tfd-models", keep_within_limits, context))
            return;
    }
}

// One thread at a time, so that none finds nothing to drop while the memory is on its way back.
static bool drop_longest_unused(void) {
    static pthread_mutex_t dropping = PTHREAD_MUTEX_INITIALIZER;
    Entries evicted = TAILQ_HEAD_INITIALIZER(evicted);
    LOCKED(&dropping);
    pthread_mutex_lock(&cache.lock);
    Entry *oldest = longest_unused();
    if (oldest)
        evict(oldest, &evicted);
    pthread_mutex_unlock(&cache.lock);
    bool found = oldest;
    free_entries(&evicted);
    return found;
}

Status *model_cache_start(void) {
    memory_set_reclaimer(drop_longest_unused);
    return thread_start("tfd-models", keep_within_limits, NULL);
}

void model_cache_stop(void) {
    LOCKED(&cache.lock);
    cache.stopping = true;
    pthread_cond_signal(&cache.review);
}

void model_cache_review(void) {
    LOCKED(&cache.lock);
    pthread_cond_signal(&cache.review);
}

void model_cache_drop_unused(void) {
    Entries evicted = TAILQ_HEAD_INITIALIZER(evicted);
    pthread_mutex_lock(&cache.lock);
    evict_unfit(&evicted, 0);
    pthread_mutex_unlock(&cache.lock);
    free_entries(&evicted);
}

ModelCounts model_cache_counts(void) {
    LOCKED(&cache.lock);
    return count_models();
}

// ---- Using ----

static bool is_last_use(const Use *use) {
    LOCKED(&cache.lock);
    return use->entry->users == 1;
}

// Returns a memfd that is no longer needed, or -1.
static int leave(Entry *entry) {
    LOCKED(&cache.lock);
    entry->last_used = monotonic_ns();
    if (--entry->users > 0)
        return -1;
    pthread_cond_signal(&cache.review);
    int memfd = entry->memfd;
    entry->memfd = -1;
    return memfd;
}

static void use_destroy(Object *object) {
    AUTO_FREE Use *use = (Use *)object;
    if (is_last_use(use))
        session_rest(use->use.model->origin);
    int memfd = leave(use->entry);
    if (memfd >= 0)
        close(memfd);
}

// Under the lock.
static Status *use_new(Entry *entry, ModelUse **ret) {
    static const ObjectClass use_class = {"use of a model", use_destroy};
    Use *use = malloc(sizeof *use);
    if (!use)
        return status_no_memory();
    *use = (Use){{.model = entry->model}, entry};
    object_init(&use->use.object, &use_class);
    entry->users++;
    *ret = &use->use;
    return NULL;
}

static Status *use_as_loaded(Entry *entry, ModelUse **ret) {
    const Model *model = entry->model;
    entry->lingers = model->provenance || model->graph_def_size >= MIN_LINGERING_GRAPH_SIZE;
    return use_new(entry, ret);
}

static Entry *next_with_key(XXH128_hash_t key, uint64_t after) {
    for (Entry *entry = TAILQ_FIRST(&cache.entries); entry; entry = TAILQ_NEXT(entry, link))
        if (entry->number > after && XXH128_isEqual(entry->key, key))
            return entry;
    return NULL;
}

static bool is_being_loaded(XXH128_hash_t key) {
    const Flight *flight;
    LIST_FOREACH(flight, &cache.flights, link) {
        int64_t since = flight->source->waiting_since;
        if (XXH128_isEqual(flight->source->key, key) &&
            (since == 0 || monotonic_ns() - since < PATIENCE_NS))
            return true;
    }
    return false;
}

// Waits until a model with the flight's key follows number `after`. If there is none, and none on
// its way, it begins the flight.
static Status *await_or_begin(Flight *flight, uint64_t after, const Cancel *cancel) {
    LOCKED(&cache.lock);
    XXH128_hash_t key = flight->source->key;
    while (!next_with_key(key, after) && is_being_loaded(key)) {
        TRY(cancel_check(cancel));
        wait_until(&cache.landed, &cache.lock, monotonic_ns() + CANCEL_POLL_NS);
    }
    flight->has_begun = !next_with_key(key, after);
    if (flight->has_begun)
        LIST_INSERT_HEAD(&cache.flights, flight, link);
    return NULL;
}

// A reference to the model with that key which follows `*number`, or NULL.
static Model *next_candidate(XXH128_hash_t key, uint64_t *number) {
    LOCKED(&cache.lock);
    const Entry *entry = next_with_key(key, *number);
    if (!entry)
        return NULL;
    *number = entry->number;
    return model_ref(entry->model);
}

// Leaves `ret` alone if the model has been dropped while it was being compared.
static Status *use_candidate(XXH128_hash_t key, uint64_t number, ModelUse **ret) {
    LOCKED(&cache.lock);
    Entry *entry = next_with_key(key, number - 1);
    if (!entry || entry->number != number)
        return NULL;
    cache.hits++;
    return use_as_loaded(entry, ret);
}

// Looks through the models that follow `*number`. Leaves `ret` alone if none is the one.
static Status *use_matching(ModelSource *source, uint64_t *number, ModelUse **ret) {
    while (!*ret) {
        CLEANUP(model_unrefp) Model *candidate = next_candidate(source->key, number);
        if (!candidate)
            break;
        if (source->matches(source, candidate))
            TRY(use_candidate(source->key, *number, ret));
    }
    return NULL;
}

// A reference to the newest model with that key, or NULL. Under a limit, one that only lingers must
// stay free to make room.
static Model *find_kin(XXH128_hash_t key) {
    LOCKED(&cache.lock);
    const Entry *entry;
    TAILQ_FOREACH_REVERSE(entry, &cache.entries, Entries, link) {
        if (XXH128_isEqual(entry->key, key) &&
            (!is_unused(entry) || settings.user_memory == UNLIMITED))
            return model_ref(entry->model);
    }
    return NULL;
}

// Others may have tired of waiting and loaded the model too, and then it is theirs that is used.
static Status *load_or_join(ModelSource *source, uint64_t number, Model **ret_model,
                            ModelUse **ret) {
    CLEANUP(model_unrefp) Model *kin = find_kin(source->key);
    CLEANUP(model_unrefp) Model *model = NULL;
    TRY(source->load(source, kin, &model));
    source->waiting_since = monotonic_ns();
    TRY(use_matching(source, &number, ret));
    if (!*ret)
        *ret_model = take_pointer(&model);
    return NULL;
}

// `model` is NULL if there is none to add.
static Status *land(Flight *flight, Model *model, ModelUse **ret) {
    LOCKED(&cache.lock);
    LIST_REMOVE(flight, link);
    pthread_cond_broadcast(&cache.landed);
    if (!model)
        return NULL;
    Entry *entry = malloc(sizeof *entry);
    if (!entry)
        return status_no_memory();
    *entry = (Entry){model_ref(model), flight->source->key, ++cache.loads, .memfd = -1};
    TAILQ_INSERT_TAIL(&cache.entries, entry, link);
    return use_as_loaded(entry, ret);
}

Status *model_cache_provide(ModelSource *source, const Cancel *cancel, ModelUse **ret) {
    Flight flight = {source};
    uint64_t number = 0;
    *ret = NULL;
    while (!flight.has_begun) {
        TRY(use_matching(source, &number, ret));
        if (*ret)
            return NULL;
        TRY(await_or_begin(&flight, number, cancel));
    }
    CLEANUP(model_unrefp) Model *model = NULL;
    Status *status = load_or_join(source, number, &model, ret);
    Status *landing = land(&flight, model, ret);
    return status ? status : landing;
}

const int *model_cache_share_memfd(const ModelUse *use, int offered) {
    Entry *entry = ((const Use *)use)->entry;
    LOCKED(&cache.lock);
    if (entry->memfd < 0)
        entry->memfd = fcntl(offered, F_DUPFD_CLOEXEC, 0);
    return entry->memfd < 0 ? NULL : &entry->memfd;
}

// ---- Names ----

// The link that leads to that pin, or else the last one.
static Pin **find_pin(const char *name) {
    Pin **link = &cache.pins;
    while (*link && !streq((*link)->name, name))
        link = &(*link)->next;
    return link;
}

static Status *no_such_name(const char *name) {
    return status_new(CODE_NOT_FOUND, "no model is pinned as '%s'", name);
}

static void remove_pin(Pin **link) {
    AUTO_FREE Pin *pin = *link;
    *link = pin->next;
    pin->entry->pins--;
    pin->entry->lingers = false;
    pthread_cond_signal(&cache.review);
}

Status *model_cache_pin(const char *name, const ModelUse *use, const char *directory) {
    size_t name_size = strlen(name) + 1;
    AUTO_FREE Pin *pin = malloc(sizeof *pin + name_size);
    AUTO_FREE char *directory_copy = strdup(directory);
    if (!pin || !directory_copy)
        return status_no_memory();
    Entry *entry = ((const Use *)use)->entry;
    LOCKED(&cache.lock);
    Pin **link = find_pin(name);
    if (*link)
        remove_pin(link);
    *pin = (Pin){entry, *link};
    memcpy(pin->name, name, name_size);
    *link = take_pointer(&pin);
    entry->pins++;
    free(entry->pinned_directory);
    entry->pinned_directory = take_pointer(&directory_copy);
    return NULL;
}

Status *model_cache_unpin(const char *name) {
    LOCKED(&cache.lock);
    Pin **link = find_pin(name);
    if (!*link)
        return no_such_name(name);
    remove_pin(link);
    return NULL;
}

bool model_cache_has_pins(void) {
    LOCKED(&cache.lock);
    return cache.pins;
}

static Entry *find_once_pinned(const XXH128_canonical_t *fingerprint) {
    for (Entry *entry = TAILQ_FIRST(&cache.entries); entry; entry = TAILQ_NEXT(entry, link))
        if (entry->pinned_directory &&
            memcmp(&entry->model->fingerprint, fingerprint, sizeof *fingerprint) == 0)
            return entry;
    return NULL;
}

Status *model_cache_find_pinned(const char *name, const XXH128_canonical_t *fingerprint,
                                Arena *arena, const char **ret_directory, ModelUse **ret) {
    LOCKED(&cache.lock);
    const Pin *pin = *find_pin(name);
    Entry *entry = fingerprint ? find_once_pinned(fingerprint) : pin ? pin->entry : NULL;
    if (!entry)
        return no_such_name(name);
    *ret_directory = arena_strdup(arena, entry->pinned_directory);
    if (!*ret_directory)
        return status_no_memory();
    cache.hits++;
    return use_new(entry, ret);
}

static CachedModel describe(const Entry *entry) {
    const char *directory =
        entry->pinned_directory ? entry->pinned_directory : entry->model->directory;
    return (CachedModel){.model = entry->model,
                         .number = entry->number,
                         .directory = directory ? directory : "",
                         .bytes = model_bytes(entry->model),
                         .users = entry->users,
                         .idle_ns = entry->users ? 0 : monotonic_ns() - entry->last_used};
}

Status *model_cache_each(Status *(*visit)(const CachedModel *model, void *context), void *context) {
    LOCKED(&cache.lock);
    const Entry *entry;
    TAILQ_FOREACH(entry, &cache.entries, link) {
        CachedModel model = describe(entry);
        if (entry->pins == 0)
            TRY(visit(&model, context));
        for (const Pin *pin = cache.pins; pin; pin = pin->next) {
            model.name = pin->name;
            if (pin->entry == entry)
                TRY(visit(&model, context));
        }
    }
    return NULL;
}
