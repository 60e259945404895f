// Closing what a client has had its hands on. That can block for as long as the client likes: a TCP
// socket lingers, a FUSE file is flushed, and either may lie unread in a Unix socket. So such
// descriptors are closed on threads that nobody waits for. Any thread may call.
#pragma once

// Once, before any thread starts. Frames then close their descriptors this way too.
void closer_init(void);

void closer_close(int descriptor);

// For a Unix stream socket. Its peer sees the end at once, whoever else has this descriptor.
void closer_hang_up(int socket);
