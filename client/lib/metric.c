// Everything here changes under the process lock.
#include "metric.h"

#include <float.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/util.h"
#include "buffer.h"
#include "fields.h"
#include "process.h"

// Of a HistogramProto, whose fields from the first to HISTOGRAM_SQUARES are each a double.
enum {
    HISTOGRAM_MIN = 1,
    HISTOGRAM_MAX,
    HISTOGRAM_COUNT,
    HISTOGRAM_SUM,
    HISTOGRAM_SQUARES,
    HISTOGRAM_LIMITS,
    HISTOGRAM_BUCKETS,
};

struct TFE_MonitoringBuckets {
    double scale;
    double growth;
    int count;
};

struct TFE_Metric {
    Arena arena;
    const char *name;
    Map cells;      // by the values of their labels, each with its NUL
    double *limits; // of a sampler's buckets, the last of which takes all that is left
    size_t bucket_count;
};

struct TFE_MetricCell {
    const Metric *metric;
    int64_t number;
    char *text;
    double summary[HISTOGRAM_SQUARES + 1]; // by field
    double buckets[];
};

static Map metrics; // by name

TFE_MonitoringBuckets *TFE_MonitoringNewExponentialBuckets(double scale, double growth, int count) {
    TFE_MonitoringBuckets *buckets =
        scale > 0 && growth > 1 && count > 0 ? malloc(sizeof *buckets) : NULL;
    if (buckets)
        *buckets = (TFE_MonitoringBuckets){scale, growth, count};
    return buckets;
}

void TFE_MonitoringDeleteBuckets(TFE_MonitoringBuckets *buckets) {
    free(buckets);
}

void metric_free(Metric *metric) {
    if (!metric)
        return;
    process_lock();
    if (metric->name && map_get_text(&metrics, metric->name) == metric)
        map_remove(&metrics, metric->name, strlen(metric->name));
    process_unlock();
    size_t cursor = 0;
    for (MetricCell *cell; (cell = map_next(&metric->cells, &cursor));)
        free(cell->text);
    map_done(&metric->cells);
    arena_done(&metric->arena);
    free(metric);
}

static bool enlist(Metric *metric, const char *name, TF_Status *status) {
    if (!name)
        return FAIL(status, TF_INVALID_ARGUMENT, "the metric's name is NULL");
    if (!metric || !(metric->name = arena_strdup(&metric->arena, name)))
        return fail_no_memory(status);
    process_lock();
    bool is_taken = map_get_text(&metrics, name);
    bool is_listed = !is_taken && map_put_text(&metrics, metric->name, metric);
    process_unlock();
    if (is_taken)
        return FAIL(status, TF_ALREADY_EXISTS, "there is a metric named '%s' already", name);
    return is_listed || fail_no_memory(status);
}

Metric *metric_new(const char *name, TF_Status *status) {
    status_reset(status);
    Metric *metric = calloc(1, sizeof *metric);
    if (!enlist(metric, name, status))
        metric_free(take_pointer(&metric));
    return metric;
}

static bool set_limits(Metric *metric, const TFE_MonitoringBuckets *buckets, TF_Status *status) {
    if (!buckets)
        return FAIL(status, TF_INVALID_ARGUMENT, "the sampler's buckets are NULL");
    metric->bucket_count = (size_t)buckets->count + 1;
    metric->limits = arena_alloc(&metric->arena, metric->bucket_count, sizeof(double));
    if (!metric->limits)
        return fail_no_memory(status);
    for (int i = 0; i < buckets->count; i++)
        metric->limits[i] = i == 0 ? buckets->scale : metric->limits[i - 1] * buckets->growth;
    metric->limits[buckets->count] = DBL_MAX;
    return true;
}

Metric *sampler_new(const char *name, const TFE_MonitoringBuckets *buckets, TF_Status *status) {
    Metric *metric = metric_new(name, status);
    if (metric && !set_limits(metric, buckets, status))
        metric_free(take_pointer(&metric));
    return metric;
}

static MetricCell *add_cell(Metric *metric, Wire key) {
    const void *kept_key = arena_copy(&metric->arena, key.data, key.size, 1);
    MetricCell *cell =
        arena_alloc(&metric->arena, 1, sizeof *cell + metric->bucket_count * sizeof(double));
    if (!kept_key || !cell || !map_put(&metric->cells, kept_key, key.size, cell))
        return NULL;
    cell->metric = metric;
    cell->summary[HISTOGRAM_MIN] = DBL_MAX;
    cell->summary[HISTOGRAM_MAX] = -DBL_MAX;
    return cell;
}

MetricCell *metric_cell(Metric *metric, LabelValues values) {
    CLEANUP(writer_done) Writer key = {0};
    for (size_t i = 0; i < COUNT_OF(values.items); i++) {
        const char *value = values.items[i] ? values.items[i] : "";
        write_raw(&key, value, strlen(value) + 1);
    }
    if (!metric || key.failed)
        return NULL;
    process_lock();
    MetricCell *cell = map_get(&metric->cells, key.data, key.size);
    cell = cell ? cell : add_cell(metric, written(&key));
    process_unlock();
    return cell;
}

// Cells

// Adds to the number, or to zero, and gives the result.
static int64_t change_number(MetricCell *cell, bool from_zero, int64_t step) {
    if (!cell)
        return 0;
    process_lock();
    cell->number = (int64_t)((from_zero ? 0 : (uint64_t)cell->number) + (uint64_t)step);
    int64_t number = cell->number;
    process_unlock();
    return number;
}

void TFE_MonitoringCounterCellIncrementBy(MetricCell *cell, int64_t step) {
    change_number(cell, false, step);
}

int64_t TFE_MonitoringCounterCellValue(MetricCell *cell) {
    return change_number(cell, false, 0);
}

void TFE_MonitoringIntGaugeCellSet(MetricCell *cell, int64_t value) {
    change_number(cell, true, value);
}

int64_t TFE_MonitoringIntGaugeCellValue(MetricCell *cell) {
    return change_number(cell, false, 0);
}

void TFE_MonitoringBoolGaugeCellSet(MetricCell *cell, bool value) {
    change_number(cell, true, value);
}

bool TFE_MonitoringBoolGaugeCellValue(MetricCell *cell) {
    return change_number(cell, false, 0);
}

void TFE_MonitoringStringGaugeCellSet(MetricCell *cell, const char *value) {
    if (!cell)
        return;
    process_lock();
    free(cell->text);
    cell->text = value ? strdup(value) : NULL;
    process_unlock();
}

void TFE_MonitoringStringGaugeCellValue(MetricCell *cell, TF_Buffer *value) {
    process_lock();
    Wire text = text_bytes(cell ? cell->text : NULL);
    buffer_fill(value, text.data, text.size, NULL);
    process_unlock();
}

void TFE_MonitoringSamplerCellAdd(MetricCell *cell, double value) {
    if (!cell || cell->metric->bucket_count == 0)
        return;
    size_t bucket = 0;
    while (bucket + 1 < cell->metric->bucket_count && value >= cell->metric->limits[bucket])
        bucket++;
    double *summary = cell->summary;
    process_lock();
    cell->buckets[bucket]++;
    summary[HISTOGRAM_MIN] = value < summary[HISTOGRAM_MIN] ? value : summary[HISTOGRAM_MIN];
    summary[HISTOGRAM_MAX] = value > summary[HISTOGRAM_MAX] ? value : summary[HISTOGRAM_MAX];
    summary[HISTOGRAM_COUNT]++;
    summary[HISTOGRAM_SUM] += value;
    summary[HISTOGRAM_SQUARES] += value * value;
    process_unlock();
}

void TFE_MonitoringSamplerCellValue(MetricCell *cell, TF_Buffer *histogram) {
    if (!cell || !histogram)
        return;
    CLEANUP(writer_done) Writer writer = {0};
    size_t size = cell->metric->bucket_count * sizeof(double);
    process_lock();
    for (uint32_t field = HISTOGRAM_MIN; field <= HISTOGRAM_SQUARES; field++) {
        write_varint(&writer, field << 3 | WIRE_FIXED64);
        write_raw(&writer, &cell->summary[field], sizeof(double));
    }
    write_bytes(&writer, HISTOGRAM_LIMITS, cell->metric->limits, size);
    write_bytes(&writer, HISTOGRAM_BUCKETS, cell->buckets, size);
    process_unlock();
    writer_deliver(&writer, histogram, NULL);
}
