// A checkpoint's index, and each tensor that it lists.
#include "base/util.h"
#include "fuzz/directory.h"
#include "fuzz/target.h"
#include "fuzz/trial.h"
#include "model/checkpoint.h"
#include "model/crc32c.h"

enum {
    MAX_BLOCKS = 16
};

static Status *read_tensor(Checkpoint *checkpoint, const TString *name, const Cancel *cancel) {
    CLEANUP(tensor_done) Tensor tensor = {0};
    TRY(checkpoint_describe(checkpoint, name, &tensor));
    return checkpoint_read(checkpoint, cancel, name, &(TString){0}, 1, (Tensor *[]){&tensor});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Cancel cancel = trial_begin();
    Directory directory = directory_of((Wire){data, size});
    CLEANUP(checkpoint_closep) Checkpoint *checkpoint = NULL;
    status_free(checkpoint_open("checkpoint", &directory.files, &directory.files, &checkpoint));
    if (!checkpoint)
        return 0;
    const Map *entries = &checkpoint_index(checkpoint, &(int32_t){0})->values;
    for (size_t i = 0; i < entries->count; i++) {
        const MapEntry *entry = &entries->entries[i];
        status_free(read_tensor(checkpoint, &(TString){.data = entry->key, .size = entry->key_size},
                                &cancel));
    }
    return 0;
}

static uint32_t block_checksum(Wire block) {
    return crc32c_mask(crc32c_extend(0, block.data, block.size));
}

// Each block ends where its checksum follows. Returns their count.
static int find_blocks(Wire index, Wire *ret) {
    int count = 0;
    uint32_t crc = 0;
    for (size_t start = 0, end = 1; end + sizeof crc <= index.size && count < MAX_BLOCKS; end++) {
        crc = crc32c_extend(crc, index.data + end - 1, 1);
        if (memcmp(&(uint32_t){crc32c_mask(crc)}, index.data + end, sizeof crc) != 0)
            continue;
        ret[count++] = (Wire){index.data + start, end - start};
        start = end += sizeof crc;
        crc = 0;
    }
    return count;
}

// Mostly changes a few bytes in place, and then makes the index's checksums right again.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    Wire blocks[MAX_BLOCKS];
    int count = find_blocks(field_bytes((Wire){data, size}, DIRECTORY_INDEX, 0), blocks);
    if (count == 0 || seed % 16 == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    size_t start = seed / 16 % size, length = min64((int64_t)(size - start), 8);
    LLVMFuzzerMutate(data + start, length, length);
    for (int i = 0; i < count; i++)
        memcpy(data + (blocks[i].data - data) + blocks[i].size,
               &(uint32_t){block_checksum(blocks[i])}, sizeof(uint32_t));
    return size;
}
