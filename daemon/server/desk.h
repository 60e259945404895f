// Desks, at which one thread serves many lanes whose requests are quick. With a thread each, more
// such lanes than cores would spend most of the time on switching between threads.
//
// Every thread is in charge of one lane. It gives that to a desk and gets one back, which need not
// be the same. One of a desk's threads, its *clerk*, watches all of its lanes and gets those that
// have a request. The others rest until a lane has gone quiet, or a request has held the clerk up
// for a millisecond or two.
#pragma once

#include "proto/lane.h"

typedef struct Desk Desk;

// All but `lane` starts as zeros.
typedef struct Visitor {
    Lane lane;
    Desk *desk;
    int64_t arrival;
    struct Visitor *next;
} Visitor;

// Takes a lane on which the caller has just replied. Returns one that has a request, or one on
// which it is time to sleep. Either is the caller's alone.
Visitor *desk_trade(Visitor *visitor);

// For a lane that the caller is not going to trade. It need not be at a desk.
void desk_leave(Visitor *visitor);
