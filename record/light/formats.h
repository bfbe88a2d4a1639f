/* Describes the events of events.h as ftrace would. */
#pragma once

#include "common/bytes.h"

void light_note_formats(struct bytes *notes);
