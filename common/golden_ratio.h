/* A product with it has well mixed high bits. BPF programs include this too. */
#pragma once

#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15ULL
