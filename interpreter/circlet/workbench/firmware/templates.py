"""The exported files, with $fields. Only the resolver and the self-test need tflite-micro."""

NOTICE = "// Written by `circlet export` for $device.\n"

_MODEL_HEADER = """\
#ifndef ${NAME}_MODEL_H
#define ${NAME}_MODEL_H

#include <stdint.h>

#define ${NAME}_MODEL_BYTES $model_bytes
// Align the arena to 16 bytes. Other kernels, or a 64-bit host, may need a larger one.
#ifndef ${NAME}_ARENA_BYTES
#define ${NAME}_ARENA_BYTES $arena
#endif
#define ${NAME}_RESOURCE_VARIABLES $variables

// A size counts values. real = scale * (stored - zero point)
$tensors

#ifdef __cplusplus
extern "C" {
#endif
extern const unsigned char ${name}_model[${NAME}_MODEL_BYTES];
#ifdef __cplusplus
}
#endif

#endif
"""

_MODEL = """\
#include "${name}_model.h"

alignas(16) const unsigned char ${name}_model[${NAME}_MODEL_BYTES] = $model;
"""

_RESOLVER = """\
#ifndef ${NAME}_RESOLVER_H
#define ${NAME}_RESOLVER_H

#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

using ${name}_resolver = tflite::MicroMutableOpResolver<$operator_count>;

inline TfLiteStatus ${name}_add_operators(${name}_resolver& resolver) {
$operators  return kTfLiteOk;
}

#endif
"""

_GOLDEN_HEADER = """\
#ifndef ${NAME}_GOLDEN_H
#define ${NAME}_GOLDEN_H

#include "${name}_model.h"

// The runs follow each other on one new interpreter, so state carries over.
#define ${NAME}_GOLDEN_RUNS $runs

struct ${name}_mismatch {
  long index;
  double actual, expected;  // stored values
  bool is_integer;
};

void ${name}_golden_input(int run, int input, void* data);
bool ${name}_golden_output(int run, int output, const void* data, ${name}_mismatch* mismatch);

// Runs them all in an arena of ${NAME}_ARENA_BYTES, and reports through MicroPrintf.
bool ${name}_self_test(uint8_t* arena, unsigned long arena_bytes);

#endif
"""

_GOLDEN = """\
#include "${name}_golden.h"

#include <math.h>
#include <string.h>

namespace {

${arrays}template <typename T>
bool agrees(const T* golden, const void* data, long size, double tolerance,
            ${name}_mismatch* mismatch) {
  for (long index = 0; index < size; ++index) {
    const T actual = static_cast<const T*>(data)[index], expected = golden[index];
    if (actual == expected || (actual != actual && expected != expected)) continue;
    if (tolerance > 0 && fabs(double(actual) - double(expected)) <= tolerance) continue;
    *mismatch = {index, double(actual), double(expected), double(T(0.5)) != 0.5};
    return false;
  }
  return true;
}

}  // namespace

void ${name}_golden_input(int run, int input, void* data) {
$copies}

bool ${name}_golden_output(int run, int output, const void* data, ${name}_mismatch* mismatch) {
$comparisons  return false;
}
"""

_SELF_TEST = """\
// Define ${NAME}_SELF_TEST_MAIN to make it a program of its own.
#include "${name}_golden.h"
#include "${name}_resolver.h"
#include "tensorflow/lite/micro/micro_interpreter.h"
#include "tensorflow/lite/micro/micro_log.h"

namespace {

bool fail(const char* step) {
  MicroPrintf("$name: FAILED in %s", step);
  return false;
}

bool report(int run, int output, const ${name}_mismatch& found) {
  if (found.is_integer) {  // a small printf may lack floats
    MicroPrintf("$name: FAILED in run %d, output %d, value %ld: got %ld, expected %ld", run,
                output, found.index, long(found.actual), long(found.expected));
  } else {
    MicroPrintf("$name: FAILED in run %d, output %d, value %ld: got %g, expected %g", run,
                output, found.index, found.actual, found.expected);
  }
  return false;
}

}  // namespace

bool ${name}_self_test(uint8_t* arena, unsigned long arena_bytes) {
  ${name}_resolver resolver;
  if (${name}_add_operators(resolver) != kTfLiteOk) return fail("the resolver");
  tflite::MicroResourceVariables* variables = nullptr;
#if ${NAME}_RESOURCE_VARIABLES
  alignas(16) static uint8_t table[(128 + 8 * ${NAME}_RESOURCE_VARIABLES) * sizeof(void*)];
  variables = tflite::MicroResourceVariables::Create(
      tflite::MicroAllocator::Create(table, sizeof table), ${NAME}_RESOURCE_VARIABLES);
#endif
  tflite::MicroInterpreter interpreter(tflite::GetModel(${name}_model), resolver, arena,
                                       arena_bytes, variables);
  if (interpreter.AllocateTensors() != kTfLiteOk) return fail("AllocateTensors");
  for (int run = 0; run < ${NAME}_GOLDEN_RUNS; ++run) {
    for (int input = 0; input < ${NAME}_INPUTS; ++input) {
      ${name}_golden_input(run, input, interpreter.input(input)->data.data);
    }
    const TfLiteStatus status = interpreter.Invoke();
    if (int(status) == int(tflite::kTfLiteAbort)) continue;  // a strided model has no result yet
    if (status != kTfLiteOk) return fail("Invoke");
    for (int output = 0; output < ${NAME}_OUTPUTS; ++output) {
      ${name}_mismatch found;
      if (!${name}_golden_output(run, output, interpreter.output(output)->data.data, &found)) {
        return report(run, output, found);
      }
    }
  }
  MicroPrintf("$name: passed %d runs, in %lu bytes of the arena", ${NAME}_GOLDEN_RUNS,
              static_cast<unsigned long>(interpreter.arena_used_bytes()));
  return true;
}

#ifdef ${NAME}_SELF_TEST_MAIN
int main() {
  // A 64-bit host's structures are up to twice as large.
  alignas(16) static uint8_t arena[${NAME}_ARENA_BYTES * (sizeof(void*) / 4)];
  return ${name}_self_test(arena, sizeof arena) ? 0 : 1;
}
#endif
"""

FILES = {
    "model.h": _MODEL_HEADER,
    "model.cpp": _MODEL,
    "resolver.h": _RESOLVER,
    "golden.h": _GOLDEN_HEADER,
    "golden.cpp": _GOLDEN,
    "self_test.cpp": _SELF_TEST,
}
