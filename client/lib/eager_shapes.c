// TFE_InferShapes, which builds the op in a graph of its own and reads the static shapes.
#include <stdio.h>

#include "attr_value.h"
#include "base/util.h"
#include "eager_op.h"
#include "operation.h"
#include "tensorflow/c/c_api_experimental.h"

// Lists

TF_ShapeAndTypeList *TF_NewShapeAndTypeList(int count) {
    TF_ShapeAndTypeList *list = count >= 0 ? malloc(sizeof *list) : NULL;
    if (list)
        *list = (TF_ShapeAndTypeList){count, calloc((size_t)count + 1, sizeof *list->items)};
    if (list && !list->items)
        free(take_pointer(&list));
    return list;
}

void TF_DeleteShapeAndTypeList(TF_ShapeAndTypeList *list) {
    if (!list)
        return;
    for (int i = 0; i < list->num_items; i++)
        free(list->items[i].dims);
    free(list->items);
    free(list);
}

void TF_DeleteShapeAndTypeListArray(TF_ShapeAndTypeList **lists, int count) {
    for (int i = 0; lists && i < count; i++)
        TF_DeleteShapeAndTypeList(lists[i]);
    free(lists);
}

static TF_ShapeAndType *item_at(TF_ShapeAndTypeList *list, int index) {
    return list && index >= 0 && index < list->num_items ? &list->items[index] : NULL;
}

// With no memory the shape is unknown, which says less but nothing wrong.
void TF_ShapeAndTypeListSetShape(TF_ShapeAndTypeList *list, int index, const int64_t *dims,
                                 int rank) {
    TF_ShapeAndType *item = item_at(list, index);
    if (!item)
        return;
    int64_t *copy = rank > 0 && dims ? calloc((size_t)rank, sizeof *dims) : NULL;
    if (copy)
        memcpy(copy, dims, (size_t)rank * sizeof *dims);
    free(item->dims);
    item->dims = copy;
    item->num_dims = copy || rank == 0 ? rank : -1;
}

void TF_ShapeAndTypeListSetUnknownShape(TF_ShapeAndTypeList *list, int index) {
    TF_ShapeAndTypeListSetShape(list, index, NULL, -1);
}

void TF_ShapeAndTypeListSetDtype(TF_ShapeAndTypeList *list, int index, TF_DataType dtype) {
    if (item_at(list, index))
        item_at(list, index)->dtype = dtype;
}

// Inference

typedef struct Sketch {
    const TFE_Op *op;
    const TF_ShapeAndTypeList *shapes;
    TF_Tensor *const *values; // may be NULL, and so may each
    TF_Graph *graph;
    TF_Output *inputs; // one for each of `shapes`
    int input_count;   // so far
    TF_Status status;
} Sketch;

static void sketch_done(Sketch *sketch) {
    TF_DeleteGraph(sketch->graph);
    free(sketch->inputs);
    status_reset(&sketch->status);
}

// Where no attribute gives the type, the shapes do not depend on it, and any will do.
static TF_DataType input_type(const TFE_Op *op, const Parameter *parameter, int position) {
    uint64_t type = parameter->type;
    if (parameter->type_attr)
        type = find_number(op_attr_or_default(op, parameter->type_attr), VALUE_TYPE);
    if (parameter->type_list_attr) {
        AttrReader reader = attr_value_open(op_attr_or_default(op, parameter->type_list_attr));
        for (WireField item; position-- >= 0 && items_next(&reader.items, &item);)
            type = item.value;
    }
    return type ? (TF_DataType)type : TF_FLOAT;
}

static bool add_input(Sketch *sketch, TF_DataType type) {
    int index = sketch->input_count;
    if (index == sketch->shapes->num_items)
        return FAIL(&sketch->status, TF_INVALID_ARGUMENT, "%s has more than %d inputs",
                    sketch->op->signature->name, index);
    char name[32];
    snprintf(name, sizeof name, "input%d", index);
    TF_Tensor *value = sketch->values ? sketch->values[index] : NULL;
    const TF_ShapeAndType *shape = &sketch->shapes->items[index];
    TF_OperationDescription *input =
        TF_NewOperation(sketch->graph, value ? "Const" : "Placeholder", name);
    TF_SetAttrType(input, "dtype", value ? TF_TensorType(value) : type);
    if (value)
        TF_SetAttrTensor(input, "value", value, NULL);
    else
        TF_SetAttrShape(input, "shape", shape->dims, shape->num_dims);
    sketch->inputs[sketch->input_count++].oper = TF_FinishOperation(input, &sketch->status);
    return sketch->inputs[index].oper;
}

static bool add_argument(Sketch *sketch, const Parameter *parameter,
                         TF_OperationDescription *description) {
    const TF_Output *first = &sketch->inputs[sketch->input_count];
    int length = TFE_OpGetInputLength((TFE_Op *)sketch->op, parameter->name, &sketch->status);
    for (int i = 0; i < length; i++)
        if (!add_input(sketch, input_type(sketch->op, parameter, i)))
            return false;
    if (parameter->number_attr || parameter->type_list_attr)
        TF_AddInputList(description, first, length);
    else
        TF_AddInput(description, *first);
    return length >= 0;
}

static bool describe_op(Sketch *sketch, TF_OperationDescription *description) {
    const Signature *signature = sketch->op->signature;
    for (size_t i = 0; i < signature->attr_count; i++) {
        Wire value = op_attr(sketch->op, signature->attrs[i].name);
        if (value.size > 0)
            TF_SetAttrValueProto(description, signature->attrs[i].name, value.data, value.size,
                                 NULL);
    }
    for (size_t i = 0; i < signature->inputs.count; i++)
        if (!add_argument(sketch, &signature->inputs.items[i], description))
            return false;
    return true;
}

static TF_ShapeAndTypeList *infer(Sketch *sketch) {
    sketch->graph = TF_NewGraph();
    sketch->inputs = calloc((size_t)max64(sketch->shapes->num_items, 0) + 1, sizeof(TF_Output));
    if (!sketch->graph || !sketch->inputs) {
        fail_no_memory(&sketch->status);
        return NULL;
    }
    TF_OperationDescription *description =
        TF_NewOperation(sketch->graph, sketch->op->signature->name, "op");
    bool is_whole = describe_op(sketch, description);
    const TF_Operation *oper = TF_FinishOperation(description, is_whole ? &sketch->status : NULL);
    if (!is_whole || !oper)
        return NULL;
    TF_ShapeAndTypeList *list = TF_NewShapeAndTypeList(oper->output_count);
    if (!list)
        fail_no_memory(&sketch->status);
    for (int i = 0; i < oper->output_count; i++)
        TF_ShapeAndTypeListSetShape(list, i, oper->outputs[i].dims, oper->outputs[i].rank);
    return list;
}

void TFE_InferShapes(TFE_Op *op, TF_ShapeAndTypeList *input_shapes, TF_Tensor **input_tensors,
                     TF_ShapeAndTypeList *input_tensors_as_shapes,
                     TF_ShapeAndTypeList **input_handle_data, TF_ShapeAndTypeList **output_shapes,
                     TF_ShapeAndTypeList ***output_handle_data, TF_Status *status) {
    (void)input_tensors_as_shapes, (void)input_handle_data, (void)output_handle_data;
    if (!op_begin(op, status) || !op_check_attrs(op, status))
        return;
    if (!input_shapes || input_shapes->num_items < 0 || !output_shapes) {
        status_format(status, TF_INVALID_ARGUMENT, "the input or output shapes are NULL");
        return;
    }
    CLEANUP(sketch_done) Sketch sketch = {op, input_shapes, input_tensors};
    *output_shapes = infer(&sketch);
    TF_SetStatus(status, sketch.status.code, TF_Message(&sketch.status));
}
