// The events that ask about files: the daemon opens no path itself.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "events.h"
#include "proto/sizes.h"

bool answer_refuse_errno(Answer *answer, int error) {
    // Nothing is at "file/name" either.
    return answer_refuse(answer, error == ENOTDIR ? TF_NOT_FOUND : code_from_errno(error),
                         describe_errno(error, answer->error_text));
}

static bool stat_file(const char *path, struct stat *ret, Answer *answer) {
    if (TEMP_FAILURE_RETRY(stat(path, ret)) < 0)
        return answer_refuse_errno(answer, errno);
    answer->message.is_directory = S_ISDIR(ret->st_mode);
    return true;
}

static bool check_regular(const struct stat *file, Answer *answer) {
    if (S_ISDIR(file->st_mode))
        return answer_refuse_errno(answer, EISDIR);
    return S_ISREG(file->st_mode) ||
           answer_refuse(answer, TF_FAILED_PRECONDITION, "not a regular file");
}

// Opening a FIFO or a device can block or have effects, so the kind is checked first, and again in
// case the path changed meanwhile.
static bool open_file(const char *path, Answer *answer) {
    struct stat file;
    if (!stat_file(path, &file, answer) || !check_regular(&file, answer))
        return false;
    answer->descriptor =
        (int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
    if (answer->descriptor < 0 || fstat(answer->descriptor, &file) < 0)
        return answer_refuse_errno(answer, errno);
    answer->message.size = (uint64_t)file.st_size;
    return check_regular(&file, answer);
}

static bool read_file(const char *path, const tfd_ReadFile *part, Answer *answer) {
    if (part->size > MAX_FILE_PART_SIZE || part->offset > INT64_MAX - MAX_FILE_PART_SIZE)
        return answer_refuse_errno(answer, EINVAL);
    if (!open_file(path, answer))
        return false;
    uint8_t *data = malloc(part->size + 1);
    if (!data)
        return answer_refuse_errno(answer, ENOMEM);
    answer->data.data = data;
    size_t done = 0;
    for (ssize_t count = 1; count > 0 && done < part->size; done += (size_t)count) {
        count = TEMP_FAILURE_RETRY(pread(answer->descriptor, data + done, part->size - done,
                                         (off_t)(part->offset + done)));
        if (count < 0)
            return answer_refuse_errno(answer, errno);
    }
    answer->data.size = done;
    answer->message.data = from_bytes(&answer->data);
    return true;
}

bool event_path(Wire bytes, char path[static PATH_MAX], Answer *answer) {
    if (bytes.size >= PATH_MAX)
        return answer_refuse_errno(answer, ENAMETOOLONG);
    if (bytes.size == 0 || memchr(bytes.data, '\0', bytes.size))
        return answer_refuse_errno(answer, ENOENT);
    memcpy(path, bytes.data, bytes.size);
    path[bytes.size] = '\0';
    return true;
}

static void close_file(Answer *answer) {
    if (answer->descriptor >= 0)
        close(answer->descriptor);
    answer->descriptor = -1;
}

void serve_stat_file(Connection *connection, Wire body, Answer *answer) {
    (void)connection;
    char path[PATH_MAX];
    Wire name = {0};
    tfd_StatFile event = {.path = into_bytes(&name)};
    if (event_read(body, tfd_StatFile_fields, &event, answer) && event_path(name, path, answer))
        stat_file(path, &(struct stat){0}, answer);
}

void serve_open_file(Connection *connection, Wire body, Answer *answer) {
    char path[PATH_MAX];
    Wire name = {0};
    tfd_OpenFile event = {.path = into_bytes(&name)};
    bool opened = event_read(body, tfd_OpenFile_fields, &event, answer) &&
                  event_path(name, path, answer) && open_file(path, answer);
    if (!opened || !connection->passes_descriptors)
        close_file(answer);
}

void serve_read_file(Connection *connection, Wire body, Answer *answer) {
    (void)connection;
    char path[PATH_MAX];
    Wire name = {0};
    tfd_ReadFile event = {.path = into_bytes(&name)};
    if (event_read(body, tfd_ReadFile_fields, &event, answer) && event_path(name, path, answer))
        read_file(path, &event, answer);
    close_file(answer);
}
