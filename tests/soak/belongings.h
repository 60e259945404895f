// What a client of the soak keeps in the daemon, and no recipe can make again. Each call uses one
// such thing, and checks that it is either as it was left, or said to be lost.
#pragma once

void write_variable(void);
void compute_eagerly(void);
// Replaces this process's object in the store.
void publish_object(void);
// Gets some client's, and feeds it to a run.
void use_published_object(void);

// Waits until every deallocator has run.
void give_up_belongings(void);
