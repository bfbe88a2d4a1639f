/* An Android app's frames, from its UI thread's start to the end of RenderThread's drawing. */
#pragma once

#include "analyze/model/model.h"

struct app_frame {
	int32_t ui_tid,
		render_tid; /* the second is 0 if nothing was drawn after the UI thread's part */
	int64_t start_ns, handed_on_ns, end_ns;
	int64_t budget_ns; /* from the frame timeline, or else the display's period */
};

typedef void frame_listener(void *context, const struct app_frame *frame);

void frames_listen(struct model *model, frame_listener *listener, void *context);
