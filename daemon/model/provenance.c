#include "model/provenance.h"

#include <pthread.h>
#include <xxhash.h>

#include "base/arena.h"
#include "base/cancel.h"
#include "base/util.h"

enum {
    ALWAYS_COMPARED_SIZE = 4 << 20, // which takes under a millisecond
    CHUNK_SIZE = 256 << 10,
    MAX_IDENTITIES = 8,
};

typedef struct Extent {
    uint64_t offset;
    uint64_t size;
} Extent;

// One call to open or stat.
typedef struct Observation {
    struct Observation *next;
    const char *path; // what follows the prefix, if it is the checkpoint's
    bool is_of_checkpoint;
    bool is_open;
    Code code;
    bool is_directory;

    // Of a file that was opened.
    uint64_t size;
    Extent *extents; // in the order read
    size_t extent_count;
    size_t extent_capacity;
    XXH128_hash_t digest; // of those
    // The latest files that have been found to have that content. Under the lock.
    FileIdentity identities[MAX_IDENTITIES];
    size_t identities_found;
} Observation;

struct Provenance {
    Arena arena;
    const char *prefix;
    Observation *first;
    Observation **end;
    pthread_mutex_t lock;
};

static _Atomic uint64_t bytes_compared;

Status *provenance_new(const char *prefix, Provenance **ret) {
    AUTO_FREE Provenance *provenance = calloc(1, sizeof *provenance);
    if (!provenance || !(provenance->prefix = arena_strdup(&provenance->arena, prefix)))
        return status_no_memory();
    provenance->end = &provenance->first;
    pthread_mutex_init(&provenance->lock, NULL);
    *ret = take_pointer(&provenance);
    return NULL;
}

void provenance_free(Provenance *provenance) {
    if (!provenance)
        return;
    for (Observation *seen = provenance->first; seen; seen = seen->next)
        free(seen->extents);
    arena_done(&provenance->arena);
    pthread_mutex_destroy(&provenance->lock);
    free(provenance);
}

static void hash_freep(XXH3_state_t **hash) {
    XXH3_freeState(*hash);
}

static XXH3_state_t *hash_new(void) {
    XXH3_state_t *hash = XXH3_createState();
    if (hash)
        XXH3_128bits_reset(hash);
    return hash;
}

static void note_identity(Provenance *provenance, Observation *seen, const File *file) {
    if (!file->has_identity)
        return;
    pthread_mutex_lock(&provenance->lock);
    seen->identities[seen->identities_found++ % MAX_IDENTITIES] = file->identity;
    pthread_mutex_unlock(&provenance->lock);
}

// ---- Witnessing ----

typedef struct WitnessedFile {
    File file;
    File *inner;
    const Witness *witness;
    Observation *seen;
    XXH3_state_t *hash;
} WitnessedFile;

static Observation *observe(Provenance *provenance, const char *path) {
    size_t length = strlen(provenance->prefix);
    bool is_of_checkpoint = strncmp(path, provenance->prefix, length) == 0;
    Observation value = {
        .path = arena_strdup(&provenance->arena, path + (is_of_checkpoint ? length : 0)),
        .is_of_checkpoint = is_of_checkpoint};
    Observation *seen = value.path ? arena_copy(&provenance->arena, &value, 1, sizeof value) : NULL;
    if (seen) {
        *provenance->end = seen;
        provenance->end = &seen->next;
    }
    return seen;
}

static Status *note_extent(Observation *seen, uint64_t offset, uint64_t size) {
    Extent *last = seen->extent_count ? &seen->extents[seen->extent_count - 1] : NULL;
    if (last && last->offset + last->size == offset) {
        last->size += size;
        return NULL;
    }
    if (!array_reserve(&seen->extents, &seen->extent_capacity, seen->extent_count + 1,
                       sizeof(Extent)))
        return status_no_memory();
    seen->extents[seen->extent_count++] = (Extent){offset, size};
    return NULL;
}

static void begin_wait(const Witness *witness) {
    *witness->waiting_since = monotonic_ns();
}

static Status *end_wait(const Witness *witness, Status *outcome) {
    *witness->waiting_since = 0;
    return outcome;
}

static Status *witness_read(File *file, uint64_t offset, size_t size, void *target) {
    WitnessedFile *self = (WitnessedFile *)file;
    begin_wait(self->witness);
    TRY(end_wait(self->witness, self->inner->read(self->inner, offset, size, target)));
    XXH3_128bits_update(self->hash, target, size);
    return note_extent(self->seen, offset, size);
}

static void witness_close(File *file) {
    WitnessedFile *self = (WitnessedFile *)file;
    self->seen->digest = XXH3_128bits_digest(self->hash);
    XXH3_freeState(self->hash);
    file_closep(&self->inner);
    free(self);
}

static Status *witness_open(Files *files, const char *path, File **ret) {
    const Witness *witness = (Witness *)files;
    AUTO_FREE WitnessedFile *self = calloc(1, sizeof *self);
    CLEANUP(hash_freep) XXH3_state_t *hash = hash_new();
    Observation *seen = self && hash ? observe(witness->provenance, path) : NULL;
    if (!seen)
        return status_no_memory();
    File *inner = NULL;
    begin_wait(witness);
    Status *status = end_wait(witness, witness->inner->open(witness->inner, path, &inner));
    seen->is_open = true;
    seen->code = status ? status->code : CODE_OK;
    TRY(status);
    seen->size = inner->size;
    note_identity(witness->provenance, seen, inner);
    *self = (WitnessedFile){{.size = inner->size, .read = witness_read, .close = witness_close},
                            inner,
                            witness,
                            seen,
                            take_pointer(&hash)};
    *ret = take_pointer(&self);
    return NULL;
}

static Status *witness_stat(Files *files, const char *path, bool *ret_is_directory) {
    const Witness *witness = (Witness *)files;
    Observation *seen = observe(witness->provenance, path);
    if (!seen)
        return status_no_memory();
    begin_wait(witness);
    Status *status =
        end_wait(witness, witness->inner->stat(witness->inner, path, ret_is_directory));
    seen->code = status ? status->code : CODE_OK;
    seen->is_directory = !status && *ret_is_directory;
    return status;
}

Witness witness_for(Provenance *provenance, Files *inner, _Atomic int64_t *waiting_since) {
    return (Witness){
        {.open = witness_open, .stat = witness_stat}, inner, provenance, waiting_since};
}

// ---- Comparing ----

static Code take_code(Status *status) {
    Code code = status ? status->code : CODE_OK;
    status_free(status);
    return code;
}

static bool has_known_identity(Provenance *provenance, const Observation *seen, const File *file) {
    bool is_known = false;
    pthread_mutex_lock(&provenance->lock);
    for (size_t i = 0; file->has_identity && i < seen->identities_found && i < MAX_IDENTITIES; i++)
        is_known |= memcmp(&seen->identities[i], &file->identity, sizeof file->identity) == 0;
    pthread_mutex_unlock(&provenance->lock);
    return is_known;
}

static Status *digest_extents(const Observation *seen, File *file, XXH128_hash_t *ret) {
    AUTO_FREE char *chunk = malloc(CHUNK_SIZE);
    CLEANUP(hash_freep) XXH3_state_t *hash = hash_new();
    if (!chunk || !hash)
        return status_no_memory();
    for (size_t i = 0; i < seen->extent_count; i++) {
        Extent extent = seen->extents[i];
        for (uint64_t done = 0; done < extent.size; done += CHUNK_SIZE) {
            size_t size = (size_t)min64((int64_t)(extent.size - done), CHUNK_SIZE);
            TRY(file->read(file, extent.offset + done, size, chunk));
            XXH3_128bits_update(hash, chunk, size);
            bytes_compared += size;
        }
    }
    *ret = XXH3_128bits_digest(hash);
    return NULL;
}

// Writing through a mapping need not change a file's times. So they are trusted only for a data
// shard, of which the index that has just been compared has the checksums.
static bool may_go_unread(const Observation *seen) {
    return seen->size > ALWAYS_COMPARED_SIZE && seen->is_of_checkpoint &&
           strncmp(seen->path, ".data-", strlen(".data-")) == 0;
}

static bool has_same_content(Provenance *provenance, Observation *seen, File *file) {
    if (file->size != seen->size)
        return false;
    if (may_go_unread(seen) && has_known_identity(provenance, seen, file))
        return true;
    XXH128_hash_t digest = {0};
    if (take_code(digest_extents(seen, file, &digest)) != CODE_OK ||
        !XXH128_isEqual(digest, seen->digest))
        return false;
    note_identity(provenance, seen, file);
    return true;
}

static bool is_seen_again(Provenance *provenance, Observation *seen, Files *files,
                          const char *path) {
    if (!seen->is_open) {
        bool is_directory = false;
        return take_code(files->stat(files, path, &is_directory)) == seen->code &&
               is_directory == seen->is_directory;
    }
    CLEANUP(file_closep) File *file = NULL;
    return take_code(files->open(files, path, &file)) == seen->code &&
           (!file || has_same_content(provenance, seen, file));
}

bool provenance_holds(Provenance *provenance, Files *files, const char *prefix) {
    CLEANUP(arena_done) Arena arena = {0};
    for (Observation *seen = provenance->first; seen; seen = seen->next) {
        const char *path =
            arena_printf(&arena, "%s%s", seen->is_of_checkpoint ? prefix : "", seen->path);
        if (!path || !is_seen_again(provenance, seen, files, path))
            return false;
    }
    return true;
}

uint64_t provenance_bytes_compared(void) {
    return bytes_compared;
}
