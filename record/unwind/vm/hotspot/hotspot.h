/* The frames of HotSpot 11 to 25 on x86-64. */
#pragma once

#include "record/unwind/vm/vm.h"

extern const struct vm hotspot_vm;
