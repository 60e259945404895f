#include "loans.h"

#include "base/util.h"
#include "client.h"
#include "lanes.h"
#include "proto/sizes.h"
#include "tensor.h"

enum {
    MIN_SIZE = 1 << 20, // pages that are never touched cost nothing
    MAX_LOANS = 256,    // leaves most of a connection's regions for other uses
    MAX_IDLE = 16,
};

struct Loan {
    Region region;
    atomic_int refs;
    // A kernel kept a tensor in it. A child of fork may still see that, so nothing overwrites it.
    atomic_bool kept;
};

static atomic_int loan_count;
// Under the process lock; the most recently used is last.
static Loan *idle[MAX_IDLE];
static size_t idle_count;

static void destroy(Loan *loan) {
    if (!loan)
        return;
    CLEANUP(client_release) Connection *connection = client_current();
    if (connection)
        connection_delete(connection, loan->region.id);
    mapping_done(&loan->region.mapping);
    free(loan);
    loan_count--;
}

// With the lock.
static Loan *remove_idle(size_t index) {
    Loan *loan = idle[index];
    memmove(&idle[index], &idle[index + 1], (--idle_count - index) * sizeof(Loan *));
    return loan;
}

static Loan *take_idle(const Connection *connection, size_t size) {
    Loan *loan = NULL;
    process_lock();
    for (size_t i = idle_count; !loan && i-- > 0;)
        if (idle[i]->region.mapping.size == size && connection_owns(connection, idle[i]->region.id))
            loan = remove_idle(i);
    process_unlock();
    return loan;
}

static Loan *create(Connection *connection, size_t size) {
    Loan *loan = loan_count < MAX_LOANS ? calloc(1, sizeof *loan) : NULL;
    if (!loan || !share_region(connection, size, &loan->region)) {
        free(loan);
        return NULL;
    }
    loan_count++;
    return loan;
}

Loan *loan_take(Connection *connection, size_t size) {
    if (!connection->passes_descriptors || size <= MAX_INLINE_SIZE || size > PTRDIFF_MAX / 2)
        return NULL;
    size_t rounded = MIN_SIZE;
    while (rounded < size)
        rounded *= 2;
    Loan *loan = take_idle(connection, rounded);
    return loan_ref(loan ? loan : create(connection, rounded));
}

const Region *loan_region(const Loan *loan) {
    return loan ? &loan->region : NULL;
}

Loan *loan_ref(Loan *loan) {
    if (loan)
        loan->refs++;
    return loan;
}

// Returns the loan that had to make way, if any.
static Loan *make_idle(Loan *loan) {
    process_lock();
    Loan *oldest = idle_count == MAX_IDLE ? remove_idle(0) : NULL;
    idle[idle_count++] = loan;
    process_unlock();
    return oldest;
}

void loan_release(Loan **loan) {
    Loan *released = take_pointer(loan);
    if (released && --released->refs == 0)
        destroy(released->kept ? released : make_idle(released));
}

void loan_deallocate(void *data, size_t length, void *loan) {
    (void)data;
    (void)length;
    loan_release(&(Loan *){loan});
}

Loan *loan_of(const TF_Tensor *tensor, const Connection *connection) {
    const Storage *storage = tensor->storage;
    Loan *loan = storage->deallocator == loan_deallocate ? storage->deallocator_arg : NULL;
    return loan && connection_owns(connection, loan->region.id) ? loan : NULL;
}

void loans_trim(void) {
    for (;;) {
        process_lock();
        Loan *loan = idle_count > 0 ? remove_idle(0) : NULL;
        process_unlock();
        if (!loan)
            return;
        destroy(loan);
    }
}

bool loans_hold(Loans *loans, Loan *loan) {
    for (size_t i = 0; i < loans->count; i++)
        if (loans->items[i] == loan)
            return true;
    if (!array_reserve(&loans->items, &loans->capacity, loans->count + 1, sizeof(Loan *)))
        return false;
    loans->items[loans->count++] = loan_ref(loan);
    return true;
}

void loans_done(Loans *loans) {
    loan_release(&loans->for_inputs);
    for (size_t i = 0; i < loans->count; i++) {
        if (loans->items[i]->refs > 1)
            loans->items[i]->kept = true;
        loan_release(&loans->items[i]);
    }
    free(loans->items);
    *loans = (Loans){0};
}
