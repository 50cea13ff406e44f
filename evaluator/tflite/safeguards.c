//go:build tflite && cgo

// TFLite 2.9 can give a wrong answer in silence: it reads outside a table that an index overruns,
// wraps a float that an integer cannot hold, and miscomputes some operators. This file turns
// the first two into errors of the evaluation, and refuses those operators.
// The C API shows a model's operators only to a delegate, so this is one that takes over none of them.

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <tensorflow/lite/c/c_api.h>
#include <tensorflow/lite/c/common.h>

// The numbers of operators in TFLite's schema.
enum {
	depthwise_conv_2d = 4,
	embedding_lookup = 7,
	fully_connected = 9,
	gather = 36,
	mean = 40,
	unidirectional_sequence_lstm = 44,
	log_softmax = 50,
	cast = 53,
	transpose_conv = 67,
	sum = 74,
	reverse_v2 = 105,
	gather_nd = 107,
	quantize = 114,
	batch_matmul = 126,
};

typedef TfLiteStatus (*kernel)(TfLiteContext *, TfLiteNode *);

// The library's own. Every interpreter stores the same values.
static _Atomic(kernel) unchecked_gather, unchecked_gather_nd, unchecked_cast;

static const TfLiteTensor *operand(TfLiteContext *context, TfLiteNode *node, int i) {
	return &context->tensors[node->inputs->data[i]];
}

// Checks indices that cycle over the given number of the table's axes, from first_axis on.
static TfLiteStatus check_indices(TfLiteContext *context, TfLiteNode *node, int first_axis, int axes) {
	const TfLiteTensor *table = operand(context, node, 0), *indices = operand(context, node, 1);
	if (indices->type != kTfLiteInt32 && indices->type != kTfLiteInt64) {
		return kTfLiteOk; // only later releases take other types, and they check
	}
	size_t width = indices->type == kTfLiteInt32 ? 4 : 8;
	for (size_t i = 0; i < indices->bytes / width; i++) {
		long long index = width == 4 ? indices->data.i32[i] : indices->data.i64[i];
		int limit = table->dims->data[first_axis + i % axes];
		if (index < 0 || index >= limit) {
			context->ReportError(context, "index %lld is outside a table of %d entries", index, limit);
			return kTfLiteError;
		}
	}
	return kTfLiteOk;
}

static TfLiteStatus checked_gather(TfLiteContext *context, TfLiteNode *node) {
	int axis = *(int *)node->builtin_data; // the first field of TfLiteGatherParams
	if (axis < 0) {
		axis += operand(context, node, 0)->dims->size;
	}
	TF_LITE_ENSURE_STATUS(check_indices(context, node, axis, 1));
	return unchecked_gather(context, node);
}

static TfLiteStatus checked_gather_nd(TfLiteContext *context, TfLiteNode *node) {
	const TfLiteIntArray *shape = operand(context, node, 1)->dims;
	TF_LITE_ENSURE_STATUS(check_indices(context, node, 0, shape->data[shape->size - 1]));
	return unchecked_gather_nd(context, node);
}

// Later releases saturate a float on its way to these three types.
static TfLiteStatus checked_cast(TfLiteContext *context, TfLiteNode *node) {
	const TfLiteTensor *x = operand(context, node, 0);
	double lowest = 0, highest = 0;
	switch (context->tensors[node->outputs->data[0]].type) {
	case kTfLiteUInt8: highest = UINT8_MAX; break;
	case kTfLiteInt16: lowest = INT16_MIN, highest = INT16_MAX; break;
	case kTfLiteInt32: lowest = -INFINITY, highest = INT32_MAX; break; // what is too low becomes INT32_MIN anyway
	default: return unchecked_cast(context, node);
	}
	for (size_t i = 0; x->type == kTfLiteFloat32 && i < x->bytes / sizeof(float); i++) {
		if ((x->data.f[i] <= lowest - 1 && isfinite(lowest)) || x->data.f[i] >= highest + 1) {
			context->ReportError(context, "casting %g to a type that cannot hold it needs TFLite 2.19", x->data.f[i]);
			return kTfLiteError;
		}
	}
	return unchecked_cast(context, node);
}

static bool is_byte(const TfLiteTensor *t) { return t->type == kTfLiteInt8 || t->type == kTfLiteUInt8; }

static bool has_several_scales(const TfLiteTensor *t) {
	const TfLiteAffineQuantization *q = t->quantization.params;
	return t->quantization.type == kTfLiteAffineQuantization && q->scale->size > 1;
}

// Each of these tells a form of an operator by its first two inputs and its first output.
// Where there is only one input, it stands for both.
typedef const TfLiteTensor *tensor;
static bool byte_input(tensor a, tensor b, tensor y) { return is_byte(a); }
static bool byte_weights(tensor a, tensor b, tensor y) { return is_byte(b); }
static bool int8_weights(tensor a, tensor b, tensor y) { return b->type == kTfLiteInt8; }
static bool floats_by_bytes(tensor a, tensor b, tensor y) { return !is_byte(a) && is_byte(b); }
static bool weights_per_channel(tensor a, tensor b, tensor y) { return has_several_scales(b); }
static bool several_axes(tensor a, tensor b, tensor y) { return b->bytes > sizeof(int32_t); }
static bool rescales_bytes(tensor a, tensor b, tensor y) { return is_byte(a) && is_byte(y) && a->params.scale != y->params.scale; }

// Where TFLite 2.9 differs from 2.19, as the differential test in internal/model/conformance finds.
// A library is trusted from release 2.trusted_from on, which is 2.19 unless we know of an earlier one.
static const struct {
	int code;
	bool (*applies)(tensor a, tensor b, tensor y);
	int trusted_from;
	const char *what;
} miscomputed[] = {
	{fully_connected, weights_per_channel, 17, "dense layers that are quantized per channel"},
	{batch_matmul, floats_by_bytes, 19, "BATCH_MATMUL operators with 8-bit weights and float inputs"},
	{depthwise_conv_2d, int8_weights, 19, "DEPTHWISE_CONV_2D operators with int8 weights"},
	{embedding_lookup, weights_per_channel, 19, "EMBEDDING_LOOKUP operators that are quantized per row"},
	{log_softmax, byte_input, 19, "8-bit LOG_SOFTMAX operators"},
	{mean, byte_input, 19, "8-bit MEAN operators"},
	{quantize, rescales_bytes, 19, "QUANTIZE operators from one 8-bit scale to another"},
	{reverse_v2, several_axes, 19, "REVERSE_V2 operators of several axes"},
	{sum, byte_input, 19, "8-bit SUM operators"},
	{transpose_conv, byte_weights, 19, "8-bit TRANSPOSE_CONV operators"},
	{unidirectional_sequence_lstm, byte_input, 19, "int8 UNIDIRECTIONAL_SEQUENCE_LSTM operators"},
};

static bool older_than(int release) {
	int minor;
	return sscanf(TfLiteVersion(), "2.%d", &minor) == 1 && minor < release;
}

// Returns the tensor at place i of a list, or else the fallback.
static tensor listed(TfLiteContext *context, const TfLiteIntArray *list, int i, tensor fallback) {
	return i < list->size && list->data[i] >= 0 ? &context->tensors[list->data[i]] : fallback;
}

static TfLiteStatus refuse_miscomputed(TfLiteContext *context, TfLiteNode *node, int code) {
	tensor a = listed(context, node->inputs, 0, NULL);
	tensor b = listed(context, node->inputs, 1, a);
	tensor y = listed(context, node->outputs, 0, NULL);
	if (a == NULL || y == NULL) {
		return kTfLiteOk;
	}
	for (size_t i = 0; i < sizeof miscomputed / sizeof miscomputed[0]; i++) {
		if (miscomputed[i].code == code && older_than(miscomputed[i].trusted_from) && miscomputed[i].applies(a, b, y)) {
			context->ReportError(context, "%s need TFLite 2.%d: use the interp backend, or link a newer library",
			                     miscomputed[i].what, miscomputed[i].trusted_from);
			return kTfLiteError;
		}
	}
	return kTfLiteOk;
}

static TfLiteStatus visit_subgraph(TfLiteContext *context, TfLiteDelegate *self) {
	TfLiteIntArray *plan;
	TF_LITE_ENSURE_STATUS(context->GetExecutionPlan(context, &plan));
	for (int i = 0; i < plan->size; i++) {
		TfLiteNode *node;
		TfLiteRegistration *op; // the node's own copy
		TF_LITE_ENSURE_STATUS(context->GetNodeAndRegistration(context, plan->data[i], &node, &op));
		if (op->builtin_code == gather && op->invoke != checked_gather) {
			unchecked_gather = op->invoke;
			op->invoke = checked_gather;
		} else if (op->builtin_code == gather_nd && op->invoke != checked_gather_nd) {
			unchecked_gather_nd = op->invoke;
			op->invoke = checked_gather_nd;
		} else if (op->builtin_code == cast && op->invoke != checked_cast && older_than(19)) {
			unchecked_cast = op->invoke;
			op->invoke = checked_cast;
		}
		TF_LITE_ENSURE_STATUS(refuse_miscomputed(context, node, op->builtin_code));
	}
	return kTfLiteOk;
}

void mlpolicy_add_safeguards(TfLiteInterpreterOptions *options) {
	static TfLiteDelegate safeguards = {.Prepare = visit_subgraph, .flags = kTfLiteDelegateFlagsAllowDynamicTensors};
	TfLiteInterpreterOptionsAddDelegate(options, &safeguards);
}
