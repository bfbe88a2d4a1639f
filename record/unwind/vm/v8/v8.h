/* The frames of V8 10 to 14, as Node 18 to 26 build it for x86-64. */
#pragma once

#include "record/unwind/vm/vm.h"

extern const struct vm v8_vm;
