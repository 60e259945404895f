// Takes from a worker all that it does not need. Different users' workers may share one account,
// so this is what keeps one that a model has taken over from the others, and from the machine.
//
// What is left: its own memory and threads, and reading and writing the descriptors that it has or
// is sent. It can also learn whether a path exists, and its size and times, since glibc's fstat()
// is a system call that takes a path.
//
// A build with AddressSanitizer or ThreadSanitizer is for tests only. Their reports need to read
// files, and the leak check needs to trace this process from a second one, so it can read files,
// start processes and trace those.
#pragma once

#include "server/settings.h"

// Call it before any thread starts: Landlock holds only for the caller and its later threads.
// A kernel without Landlock is no failure, but one without seccomp is.
Status *confine_self(Confinement level);
