// The process's one connection: opened on first use, and again after it breaks or the process
// forks.
#pragma once

#include "connection.h"

// A reference to a connection that was alive a moment ago.
Connection *client_connect(TF_Status *status);
// One that is not known to be broken, for a caller that can try again with the above.
Connection *client_connect_unprobed(TF_Status *status);
// The same, but NULL rather than a new one: enough for telling the daemon to forget something.
Connection *client_current(void);

// Drops the reference in `*connection`, if there is one.
void client_release(Connection **connection);
