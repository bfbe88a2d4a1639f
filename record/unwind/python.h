/* Names CPython's frames "py::FUNCTION:FILE:LINE". Its version is the number after "3.". */
#pragma once

#include "record/unwind/interpreter.h"

extern const struct interpreter python_interpreter;
