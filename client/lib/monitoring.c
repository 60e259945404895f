// TensorFlow's names for each kind of metric, with each number of labels.
#include "metric.h"

// Descriptions and the names of labels are for a collector, and there is none.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

// Counters

TFE_MonitoringCounter0 *TFE_MonitoringNewCounter0(const char *name, TF_Status *status,
                                                  const char *description) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteCounter0(TFE_MonitoringCounter0 *metric) {
    metric_free(metric);
}

TFE_MonitoringCounterCell *TFE_MonitoringGetCellCounter0(TFE_MonitoringCounter0 *metric) {
    return metric_cell(metric, (LabelValues){0});
}

TFE_MonitoringCounter1 *TFE_MonitoringNewCounter1(const char *name, TF_Status *status,
                                                  const char *description, const char *label1) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteCounter1(TFE_MonitoringCounter1 *metric) {
    metric_free(metric);
}

TFE_MonitoringCounterCell *TFE_MonitoringGetCellCounter1(TFE_MonitoringCounter1 *metric,
                                                         const char *value1) {
    return metric_cell(metric, (LabelValues){{value1}});
}

TFE_MonitoringCounter2 *TFE_MonitoringNewCounter2(const char *name, TF_Status *status,
                                                  const char *description, const char *label1,
                                                  const char *label2) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteCounter2(TFE_MonitoringCounter2 *metric) {
    metric_free(metric);
}

TFE_MonitoringCounterCell *TFE_MonitoringGetCellCounter2(TFE_MonitoringCounter2 *metric,
                                                         const char *value1, const char *value2) {
    return metric_cell(metric, (LabelValues){{value1, value2}});
}

// Gauges of integers

TFE_MonitoringIntGauge0 *TFE_MonitoringNewIntGauge0(const char *name, TF_Status *status,
                                                    const char *description) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteIntGauge0(TFE_MonitoringIntGauge0 *metric) {
    metric_free(metric);
}

TFE_MonitoringIntGaugeCell *TFE_MonitoringGetCellIntGauge0(TFE_MonitoringIntGauge0 *metric) {
    return metric_cell(metric, (LabelValues){0});
}

TFE_MonitoringIntGauge1 *TFE_MonitoringNewIntGauge1(const char *name, TF_Status *status,
                                                    const char *description, const char *label1) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteIntGauge1(TFE_MonitoringIntGauge1 *metric) {
    metric_free(metric);
}

TFE_MonitoringIntGaugeCell *TFE_MonitoringGetCellIntGauge1(TFE_MonitoringIntGauge1 *metric,
                                                           const char *value1) {
    return metric_cell(metric, (LabelValues){{value1}});
}

TFE_MonitoringIntGauge2 *TFE_MonitoringNewIntGauge2(const char *name, TF_Status *status,
                                                    const char *description, const char *label1,
                                                    const char *label2) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteIntGauge2(TFE_MonitoringIntGauge2 *metric) {
    metric_free(metric);
}

TFE_MonitoringIntGaugeCell *TFE_MonitoringGetCellIntGauge2(TFE_MonitoringIntGauge2 *metric,
                                                           const char *value1, const char *value2) {
    return metric_cell(metric, (LabelValues){{value1, value2}});
}

// Gauges of strings

TFE_MonitoringStringGauge0 *TFE_MonitoringNewStringGauge0(const char *name, TF_Status *status,
                                                          const char *description) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteStringGauge0(TFE_MonitoringStringGauge0 *metric) {
    metric_free(metric);
}

TFE_MonitoringStringGaugeCell *
TFE_MonitoringGetCellStringGauge0(TFE_MonitoringStringGauge0 *metric) {
    return metric_cell(metric, (LabelValues){0});
}

TFE_MonitoringStringGauge1 *TFE_MonitoringNewStringGauge1(const char *name, TF_Status *status,
                                                          const char *description,
                                                          const char *label1) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteStringGauge1(TFE_MonitoringStringGauge1 *metric) {
    metric_free(metric);
}

TFE_MonitoringStringGaugeCell *TFE_MonitoringGetCellStringGauge1(TFE_MonitoringStringGauge1 *metric,
                                                                 const char *value1) {
    return metric_cell(metric, (LabelValues){{value1}});
}

TFE_MonitoringStringGauge2 *TFE_MonitoringNewStringGauge2(const char *name, TF_Status *status,
                                                          const char *description,
                                                          const char *label1, const char *label2) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteStringGauge2(TFE_MonitoringStringGauge2 *metric) {
    metric_free(metric);
}

TFE_MonitoringStringGaugeCell *TFE_MonitoringGetCellStringGauge2(TFE_MonitoringStringGauge2 *metric,
                                                                 const char *value1,
                                                                 const char *value2) {
    return metric_cell(metric, (LabelValues){{value1, value2}});
}

TFE_MonitoringStringGauge3 *TFE_MonitoringNewStringGauge3(const char *name, TF_Status *status,
                                                          const char *description,
                                                          const char *label1, const char *label2,
                                                          const char *label3) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteStringGauge3(TFE_MonitoringStringGauge3 *metric) {
    metric_free(metric);
}

TFE_MonitoringStringGaugeCell *TFE_MonitoringGetCellStringGauge3(TFE_MonitoringStringGauge3 *metric,
                                                                 const char *value1,
                                                                 const char *value2,
                                                                 const char *value3) {
    return metric_cell(metric, (LabelValues){{value1, value2, value3}});
}

TFE_MonitoringStringGauge4 *TFE_MonitoringNewStringGauge4(const char *name, TF_Status *status,
                                                          const char *description,
                                                          const char *label1, const char *label2,
                                                          const char *label3, const char *label4) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteStringGauge4(TFE_MonitoringStringGauge4 *metric) {
    metric_free(metric);
}

TFE_MonitoringStringGaugeCell *
TFE_MonitoringGetCellStringGauge4(TFE_MonitoringStringGauge4 *metric, const char *value1,
                                  const char *value2, const char *value3, const char *value4) {
    return metric_cell(metric, (LabelValues){{value1, value2, value3, value4}});
}

// Gauges of bools

TFE_MonitoringBoolGauge0 *TFE_MonitoringNewBoolGauge0(const char *name, TF_Status *status,
                                                      const char *description) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteBoolGauge0(TFE_MonitoringBoolGauge0 *metric) {
    metric_free(metric);
}

TFE_MonitoringBoolGaugeCell *TFE_MonitoringGetCellBoolGauge0(TFE_MonitoringBoolGauge0 *metric) {
    return metric_cell(metric, (LabelValues){0});
}

TFE_MonitoringBoolGauge1 *TFE_MonitoringNewBoolGauge1(const char *name, TF_Status *status,
                                                      const char *description, const char *label1) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteBoolGauge1(TFE_MonitoringBoolGauge1 *metric) {
    metric_free(metric);
}

TFE_MonitoringBoolGaugeCell *TFE_MonitoringGetCellBoolGauge1(TFE_MonitoringBoolGauge1 *metric,
                                                             const char *value1) {
    return metric_cell(metric, (LabelValues){{value1}});
}

TFE_MonitoringBoolGauge2 *TFE_MonitoringNewBoolGauge2(const char *name, TF_Status *status,
                                                      const char *description, const char *label1,
                                                      const char *label2) {
    return metric_new(name, status);
}

void TFE_MonitoringDeleteBoolGauge2(TFE_MonitoringBoolGauge2 *metric) {
    metric_free(metric);
}

TFE_MonitoringBoolGaugeCell *TFE_MonitoringGetCellBoolGauge2(TFE_MonitoringBoolGauge2 *metric,
                                                             const char *value1,
                                                             const char *value2) {
    return metric_cell(metric, (LabelValues){{value1, value2}});
}

// Samplers

TFE_MonitoringSampler0 *TFE_MonitoringNewSampler0(const char *name, TFE_MonitoringBuckets *buckets,
                                                  TF_Status *status, const char *description) {
    return sampler_new(name, buckets, status);
}

void TFE_MonitoringDeleteSampler0(TFE_MonitoringSampler0 *metric) {
    metric_free(metric);
}

TFE_MonitoringSamplerCell *TFE_MonitoringGetCellSampler0(TFE_MonitoringSampler0 *metric) {
    return metric_cell(metric, (LabelValues){0});
}

TFE_MonitoringSampler1 *TFE_MonitoringNewSampler1(const char *name, TFE_MonitoringBuckets *buckets,
                                                  TF_Status *status, const char *description,
                                                  const char *label1) {
    return sampler_new(name, buckets, status);
}

void TFE_MonitoringDeleteSampler1(TFE_MonitoringSampler1 *metric) {
    metric_free(metric);
}

TFE_MonitoringSamplerCell *TFE_MonitoringGetCellSampler1(TFE_MonitoringSampler1 *metric,
                                                         const char *value1) {
    return metric_cell(metric, (LabelValues){{value1}});
}

TFE_MonitoringSampler2 *TFE_MonitoringNewSampler2(const char *name, TFE_MonitoringBuckets *buckets,
                                                  TF_Status *status, const char *description,
                                                  const char *label1, const char *label2) {
    return sampler_new(name, buckets, status);
}

void TFE_MonitoringDeleteSampler2(TFE_MonitoringSampler2 *metric) {
    metric_free(metric);
}

TFE_MonitoringSamplerCell *TFE_MonitoringGetCellSampler2(TFE_MonitoringSampler2 *metric,
                                                         const char *value1, const char *value2) {
    return metric_cell(metric, (LabelValues){{value1, value2}});
}

// NOLINTEND(misc-unused-parameters)
