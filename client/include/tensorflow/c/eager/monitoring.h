// Metrics that a program keeps for itself: nothing collects them. A metric has 0 to 4 labels, and a
// cell for each choice of their values, which lasts as long as it does. Any thread may call.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tensorflow/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

// A sampler's buckets end at `scale`, at `growth` times that, and so on. NULL unless they grow.
typedef struct TFE_MonitoringBuckets TFE_MonitoringBuckets;
TF_CAPI_EXPORT TFE_MonitoringBuckets *TFE_MonitoringNewExponentialBuckets(double scale,
                                                                          double growth, int count);
TF_CAPI_EXPORT void TFE_MonitoringDeleteBuckets(TFE_MonitoringBuckets *buckets);

// Making a metric gives ALREADY_EXISTS if a living one has its name.

// Counters

typedef struct TFE_MetricCell TFE_MonitoringCounterCell;
typedef struct TFE_Metric TFE_MonitoringCounter0, TFE_MonitoringCounter1, TFE_MonitoringCounter2;

TF_CAPI_EXPORT void TFE_MonitoringCounterCellIncrementBy(TFE_MonitoringCounterCell *cell,
                                                         int64_t step);
TF_CAPI_EXPORT int64_t TFE_MonitoringCounterCellValue(TFE_MonitoringCounterCell *cell);

TF_CAPI_EXPORT TFE_MonitoringCounter0 *
TFE_MonitoringNewCounter0(const char *name, TF_Status *status, const char *description);
TF_CAPI_EXPORT void TFE_MonitoringDeleteCounter0(TFE_MonitoringCounter0 *metric);
TF_CAPI_EXPORT TFE_MonitoringCounterCell *
TFE_MonitoringGetCellCounter0(TFE_MonitoringCounter0 *metric);
TF_CAPI_EXPORT TFE_MonitoringCounter1 *TFE_MonitoringNewCounter1(const char *name,
                                                                 TF_Status *status,
                                                                 const char *description,
                                                                 const char *label1);
TF_CAPI_EXPORT void TFE_MonitoringDeleteCounter1(TFE_MonitoringCounter1 *metric);
TF_CAPI_EXPORT TFE_MonitoringCounterCell *
TFE_MonitoringGetCellCounter1(TFE_MonitoringCounter1 *metric, const char *value1);
TF_CAPI_EXPORT TFE_MonitoringCounter2 *
TFE_MonitoringNewCounter2(const char *name, TF_Status *status, const char *description,
                          const char *label1, const char *label2);
TF_CAPI_EXPORT void TFE_MonitoringDeleteCounter2(TFE_MonitoringCounter2 *metric);
TF_CAPI_EXPORT TFE_MonitoringCounterCell *
TFE_MonitoringGetCellCounter2(TFE_MonitoringCounter2 *metric, const char *value1,
                              const char *value2);

// Gauges of integers

typedef struct TFE_MetricCell TFE_MonitoringIntGaugeCell;
typedef struct TFE_Metric TFE_MonitoringIntGauge0, TFE_MonitoringIntGauge1, TFE_MonitoringIntGauge2;

TF_CAPI_EXPORT void TFE_MonitoringIntGaugeCellSet(TFE_MonitoringIntGaugeCell *cell, int64_t value);
TF_CAPI_EXPORT int64_t TFE_MonitoringIntGaugeCellValue(TFE_MonitoringIntGaugeCell *cell);

TF_CAPI_EXPORT TFE_MonitoringIntGauge0 *
TFE_MonitoringNewIntGauge0(const char *name, TF_Status *status, const char *description);
TF_CAPI_EXPORT void TFE_MonitoringDeleteIntGauge0(TFE_MonitoringIntGauge0 *metric);
TF_CAPI_EXPORT TFE_MonitoringIntGaugeCell *
TFE_MonitoringGetCellIntGauge0(TFE_MonitoringIntGauge0 *metric);
TF_CAPI_EXPORT TFE_MonitoringIntGauge1 *TFE_MonitoringNewIntGauge1(const char *name,
                                                                   TF_Status *status,
                                                                   const char *description,
                                                                   const char *label1);
TF_CAPI_EXPORT void TFE_MonitoringDeleteIntGauge1(TFE_MonitoringIntGauge1 *metric);
TF_CAPI_EXPORT TFE_MonitoringIntGaugeCell *
TFE_MonitoringGetCellIntGauge1(TFE_MonitoringIntGauge1 *metric, const char *value1);
TF_CAPI_EXPORT TFE_MonitoringIntGauge2 *
TFE_MonitoringNewIntGauge2(const char *name, TF_Status *status, const char *description,
                           const char *label1, const char *label2);
TF_CAPI_EXPORT void TFE_MonitoringDeleteIntGauge2(TFE_MonitoringIntGauge2 *metric);
TF_CAPI_EXPORT TFE_MonitoringIntGaugeCell *
TFE_MonitoringGetCellIntGauge2(TFE_MonitoringIntGauge2 *metric, const char *value1,
                               const char *value2);

// Gauges of strings

typedef struct TFE_MetricCell TFE_MonitoringStringGaugeCell;
typedef struct TFE_Metric TFE_MonitoringStringGauge0, TFE_MonitoringStringGauge1,
    TFE_MonitoringStringGauge2, TFE_MonitoringStringGauge3, TFE_MonitoringStringGauge4;

TF_CAPI_EXPORT void TFE_MonitoringStringGaugeCellSet(TFE_MonitoringStringGaugeCell *cell,
                                                     const char *value);
// Fills an empty buffer.
TF_CAPI_EXPORT void TFE_MonitoringStringGaugeCellValue(TFE_MonitoringStringGaugeCell *cell,
                                                       TF_Buffer *value);

TF_CAPI_EXPORT TFE_MonitoringStringGauge0 *
TFE_MonitoringNewStringGauge0(const char *name, TF_Status *status, const char *description);
TF_CAPI_EXPORT void TFE_MonitoringDeleteStringGauge0(TFE_MonitoringStringGauge0 *metric);
TF_CAPI_EXPORT TFE_MonitoringStringGaugeCell *
TFE_MonitoringGetCellStringGauge0(TFE_MonitoringStringGauge0 *metric);
TF_CAPI_EXPORT TFE_MonitoringStringGauge1 *TFE_MonitoringNewStringGauge1(const char *name,
                                                                         TF_Status *status,
                                                                         const char *description,
                                                                         const char *label1);
TF_CAPI_EXPORT void TFE_MonitoringDeleteStringGauge1(TFE_MonitoringStringGauge1 *metric);
TF_CAPI_EXPORT TFE_MonitoringStringGaugeCell *
TFE_MonitoringGetCellStringGauge1(TFE_MonitoringStringGauge1 *metric, const char *value1);
TF_CAPI_EXPORT TFE_MonitoringStringGauge2 *
TFE_MonitoringNewStringGauge2(const char *name, TF_Status *status, const char *description,
                              const char *label1, const char *label2);
TF_CAPI_EXPORT void TFE_MonitoringDeleteStringGauge2(TFE_MonitoringStringGauge2 *metric);
TF_CAPI_EXPORT TFE_MonitoringStringGaugeCell *
TFE_MonitoringGetCellStringGauge2(TFE_MonitoringStringGauge2 *metric, const char *value1,
                                  const char *value2);
TF_CAPI_EXPORT TFE_MonitoringStringGauge3 *
TFE_MonitoringNewStringGauge3(const char *name, TF_Status *status, const char *description,
                              const char *label1, const char *label2, const char *label3);
TF_CAPI_EXPORT void TFE_MonitoringDeleteStringGauge3(TFE_MonitoringStringGauge3 *metric);
TF_CAPI_EXPORT TFE_MonitoringStringGaugeCell *
TFE_MonitoringGetCellStringGauge3(TFE_MonitoringStringGauge3 *metric, const char *value1,
                                  const char *value2, const char *value3);
TF_CAPI_EXPORT TFE_MonitoringStringGauge4 *
TFE_MonitoringNewStringGauge4(const char *name, TF_Status *status, const char *description,
                              const char *label1, const char *label2, const char *label3,
                              const char *label4);
TF_CAPI_EXPORT void TFE_MonitoringDeleteStringGauge4(TFE_MonitoringStringGauge4 *metric);
TF_CAPI_EXPORT TFE_MonitoringStringGaugeCell *
TFE_MonitoringGetCellStringGauge4(TFE_MonitoringStringGauge4 *metric, const char *value1,
                                  const char *value2, const char *value3, const char *value4);

// Gauges of bools

typedef struct TFE_MetricCell TFE_MonitoringBoolGaugeCell;
typedef struct TFE_Metric TFE_MonitoringBoolGauge0, TFE_MonitoringBoolGauge1,
    TFE_MonitoringBoolGauge2;

TF_CAPI_EXPORT void TFE_MonitoringBoolGaugeCellSet(TFE_MonitoringBoolGaugeCell *cell, bool value);
TF_CAPI_EXPORT bool TFE_MonitoringBoolGaugeCellValue(TFE_MonitoringBoolGaugeCell *cell);

TF_CAPI_EXPORT TFE_MonitoringBoolGauge0 *
TFE_MonitoringNewBoolGauge0(const char *name, TF_Status *status, const char *description);
TF_CAPI_EXPORT void TFE_MonitoringDeleteBoolGauge0(TFE_MonitoringBoolGauge0 *metric);
TF_CAPI_EXPORT TFE_MonitoringBoolGaugeCell *
TFE_MonitoringGetCellBoolGauge0(TFE_MonitoringBoolGauge0 *metric);
TF_CAPI_EXPORT TFE_MonitoringBoolGauge1 *TFE_MonitoringNewBoolGauge1(const char *name,
                                                                     TF_Status *status,
                                                                     const char *description,
                                                                     const char *label1);
TF_CAPI_EXPORT void TFE_MonitoringDeleteBoolGauge1(TFE_MonitoringBoolGauge1 *metric);
TF_CAPI_EXPORT TFE_MonitoringBoolGaugeCell *
TFE_MonitoringGetCellBoolGauge1(TFE_MonitoringBoolGauge1 *metric, const char *value1);
TF_CAPI_EXPORT TFE_MonitoringBoolGauge2 *
TFE_MonitoringNewBoolGauge2(const char *name, TF_Status *status, const char *description,
                            const char *label1, const char *label2);
TF_CAPI_EXPORT void TFE_MonitoringDeleteBoolGauge2(TFE_MonitoringBoolGauge2 *metric);
TF_CAPI_EXPORT TFE_MonitoringBoolGaugeCell *
TFE_MonitoringGetCellBoolGauge2(TFE_MonitoringBoolGauge2 *metric, const char *value1,
                                const char *value2);

// Samplers

typedef struct TFE_MetricCell TFE_MonitoringSamplerCell;
typedef struct TFE_Metric TFE_MonitoringSampler0, TFE_MonitoringSampler1, TFE_MonitoringSampler2;

TF_CAPI_EXPORT void TFE_MonitoringSamplerCellAdd(TFE_MonitoringSamplerCell *cell, double value);
// Fills an empty buffer with a serialized HistogramProto.
TF_CAPI_EXPORT void TFE_MonitoringSamplerCellValue(TFE_MonitoringSamplerCell *cell,
                                                   TF_Buffer *histogram);

TF_CAPI_EXPORT TFE_MonitoringSampler0 *TFE_MonitoringNewSampler0(const char *name,
                                                                 TFE_MonitoringBuckets *buckets,
                                                                 TF_Status *status,
                                                                 const char *description);
TF_CAPI_EXPORT void TFE_MonitoringDeleteSampler0(TFE_MonitoringSampler0 *metric);
TF_CAPI_EXPORT TFE_MonitoringSamplerCell *
TFE_MonitoringGetCellSampler0(TFE_MonitoringSampler0 *metric);
TF_CAPI_EXPORT TFE_MonitoringSampler1 *
TFE_MonitoringNewSampler1(const char *name, TFE_MonitoringBuckets *buckets, TF_Status *status,
                          const char *description, const char *label1);
TF_CAPI_EXPORT void TFE_MonitoringDeleteSampler1(TFE_MonitoringSampler1 *metric);
TF_CAPI_EXPORT TFE_MonitoringSamplerCell *
TFE_MonitoringGetCellSampler1(TFE_MonitoringSampler1 *metric, const char *value1);
TF_CAPI_EXPORT TFE_MonitoringSampler2 *
TFE_MonitoringNewSampler2(const char *name, TFE_MonitoringBuckets *buckets, TF_Status *status,
                          const char *description, const char *label1, const char *label2);
TF_CAPI_EXPORT void TFE_MonitoringDeleteSampler2(TFE_MonitoringSampler2 *metric);
TF_CAPI_EXPORT TFE_MonitoringSamplerCell *
TFE_MonitoringGetCellSampler2(TFE_MonitoringSampler2 *metric, const char *value1,
                              const char *value2);

#ifdef __cplusplus
}
#endif
