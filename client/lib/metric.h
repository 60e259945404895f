// One type for every kind of metric, and one for their cells. monitoring.c has their many names.
#pragma once

#include "tensorflow/c/eager/monitoring.h"

typedef struct TFE_Metric Metric;
typedef struct TFE_MetricCell MetricCell;

// NULL is the empty value.
typedef struct LabelValues {
    const char *items[4];
} LabelValues;

Metric *metric_new(const char *name, TF_Status *status);
Metric *sampler_new(const char *name, const TFE_MonitoringBuckets *buckets, TF_Status *status);
void metric_free(Metric *metric);

// Made on first use. NULL if there is no memory, which every call on a cell accepts.
MetricCell *metric_cell(Metric *metric, LabelValues values);
