#pragma once

// Measures what tracing adds to a call, unless another process of the recording has.
void calibrate(void);
