// The script of -S.
#pragma once

#include "cli/settings.h"
#include "script/script.h"

struct error *open_script(const struct settings *settings, bool recording, struct script **ret);

// record(), with the script of -S called back on the way.
struct error *record_with_script(const struct settings *settings, struct record_options *options,
				 struct record_result *result, int *script_status);
