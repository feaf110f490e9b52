// The call graph, printed as the calls happen.
#pragma once

#include "cli/settings.h"

// live --stream, with the filters that the recorder applies and what is left for the view.
struct error *stream_live(struct settings *settings, const struct filter_options *early,
			  struct selection_options late, int *status);

// replay --follow.
struct error *follow_trace(struct settings *settings, int *status);
